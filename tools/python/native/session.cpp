#include "tools/python/native/session.hpp"

#include <map>

#include <fmt/core.h>

#include "tools/python/native/host_arrays.hpp"

namespace tandem::python {
namespace {

namespace nb = nanobind;
using client::detail::require;

/// A library's allocator on one GPU, as a handle's memory pool.
class Pool {
public:
    Pool(const dlpack::Exchange& exchange, dlpack::Device device)
        : exchange_(exchange), device_(device) {}

    static void* allocate(void* context, std::size_t bytes) {
        Pool& pool = *static_cast<Pool*>(context);
        auto length = static_cast<std::int64_t>(bytes);
        dlpack::Tensor prototype{.device = pool.device_,
                                 .ndim = 1,
                                 .dtype = nb::dtype<std::uint8_t>(),
                                 .shape = &length};
        dlpack::ManagedTensor* made = nullptr;
        if (pool.exchange_.allocate(&prototype, &made, nullptr,
                                    [](void*, const char*, const char*) {}) != 0)
            return nullptr;
        return buffer_of(pool.loans_.emplace_back(made));
    }

    static void release(void* context, void* buffer) {
        auto& loans = static_cast<Pool*>(context)->loans_;
        const auto loan = std::ranges::find(loans, buffer, buffer_of);
        (*loan)->release(*loan);
        loans.erase(loan);
    }

private:
    static void* buffer_of(const dlpack::ManagedTensor* loan) { return start_of(loan->tensor); }

    const dlpack::Exchange& exchange_;
    dlpack::Device device_;
    std::vector<dlpack::ManagedTensor*> loans_;
};

}  // namespace

/// One handle serves all the streams of a device, so that a problem is planned only once.
struct Session {
    explicit Session(const std::string& device) : handle(device) {}

    client::Handle handle;
    std::optional<Pool> pool;
    std::optional<void*> stream;  ///< The handle's, once one has been set.
    std::mutex mutex;             ///< Keeps a call together with its choice of stream.
};

namespace {

/// A session lasts as long as the process, since a captured graph may use its programs.
Session& session_for(const std::string& device, const dlpack::Exchange* exchange = nullptr,
                     dlpack::Device gpu = {}) {
    static std::mutex mutex;
    static auto& sessions = *new std::map<std::pair<std::string, const dlpack::Exchange*>, Session>;
    const std::scoped_lock lock(mutex);
    const auto [entry, is_new] = sessions.try_emplace({device, exchange}, device);
    Session& session = entry->second;
    if (is_new && exchange != nullptr) {
        session.handle.set_pool(Pool::allocate, Pool::release,
                                &session.pool.emplace(*exchange, gpu));
    }
    return session;
}

bool is_on_amd(const Array& array) {
    return array.device.device_type == nb::device::rocm::value;
}

std::string place_of(const Array& array) {
    if (array.is_on_host()) return "the host";
    constexpr std::array on_nvidia{nb::device::cuda::value, nb::device::cuda_managed::value};
    require(is_on_amd(array) || std::ranges::count(on_nvidia, array.device.device_type) > 0,
            array.name, " is on neither the host nor a CUDA or ROCm device");
    return fmt::format("hip:{}", array.device.device_id);
}

/// Checks that the arrays can be used together, and on that device.
Session& session_for(const DeviceName& device, std::span<const Array> arrays) {
    const Array& first = arrays.front();
    const std::string place = place_of(first);
    for (const Array& array : arrays) {
        if (array.is_absent()) continue;
        require(array.has_elements(), array.name, " has no elements");
        const std::string own = place_of(array);
        require(own == place, array.name, " is on ", own, ", but ", first.name, " is on ", place);
        require(array.is_on_host() || array.exchange == first.exchange, array.name, " and ",
                first.name, " are of different libraries, whose streams may differ");
    }
    const nb::gil_scoped_release release;
    if (first.is_on_host()) return session_for(device.value_or(""));
    require(!device || *device == place, first.name, " is on ", place,
            ", and so cannot be used on ", device.value_or(""));
    Session& session = session_for(place, first.exchange, first.device);
    const std::string_view driver = session.handle.device().driver;
    require(driver.starts_with("CUDA") != is_on_amd(first), first.name, " belongs to ",
            is_on_amd(first) ? "ROCm" : "CUDA", ", but the HIP backend has found ", driver);
    return session;
}

void* current_stream(const Array& array) {
    void* stream = nullptr;
    const auto [kind, index] = array.device;
    if (array.exchange != nullptr && array.exchange->current_stream(kind, index, &stream) != 0)
        throw nb::python_error();
    return stream;
}

}  // namespace

Call::Call(const DeviceName& device, std::span<const Array> arrays, Work queue_work)
    : arrays_(arrays.begin(), arrays.end()), queue_work_(std::move(queue_work)) {
    const auto has_result = [](const Array& array) {
        return array.access != Access::read && array.has_elements();
    };
    if (std::ranges::any_of(arrays, has_result)) session_ = &session_for(device, arrays);
    first_solver_ = repeat({});
}

void Call::queue(const auto& view_of) const {
    std::array<client::View, max_arrays> views;
    std::ranges::transform(arrays_, views.begin(), view_of);
    queue_work_(views);
}

void Call::queue_on_host() const {
    const HostArrays on_device(session_->handle, arrays_);
    queue([&](const Array& array) { return on_device.view(array); });
    on_device.finish();
}

/// A library that does not tell its stream has made the null stream wait for its arrays, as DLPack
/// asks. Nothing makes its stream wait for the results, so the host does.
void Call::queue_on_gpu(void* stream) const {
    const client::Handle& handle = session_->handle;
    if (session_->stream != stream) {
        client::check(miopenSetStream(handle, static_cast<miopenAcceleratorQueue_t>(stream)));
        session_->stream = stream;
    }
    queue([&](const Array& array) { return array.view(handle, array.memory.data()); });
    if (arrays_.front().exchange == nullptr) handle.wait();
}

std::uint64_t Call::repeat(std::span<std::byte* const> starts) {
    if (session_ == nullptr) return 0;
    const bool is_on_host = arrays_.front().is_on_host();
    void* const stream = is_on_host ? nullptr : current_stream(arrays_.front());
    const nb::gil_scoped_release release;
    const std::scoped_lock lock(session_->mutex);
    for (std::size_t index = 0; index < starts.size(); ++index)
        arrays_[index].memory = {starts[index], arrays_[index].memory.size()};
    is_on_host ? queue_on_host() : queue_on_gpu(stream);
    return session_->handle.last_solver();
}

void aside(const DeviceName& device, const Array& array,
           const std::function<void(const client::Handle&)>& work) {
    static std::mutex mutex;
    static auto& idle = *new std::multimap<std::string, client::Handle>;
    const std::string name = array.is_on_host() ? device.value_or("") : place_of(array);
    std::unique_lock lock(mutex);
    auto kept = idle.extract(name);
    lock.unlock();
    const client::Handle handle = kept ? kept.mapped() : client::Handle(name);
    // With a pool a handle allocates nothing ahead, which would spoil another thread's capture.
    handle.set_pool([](void*, std::size_t) -> void* { return nullptr; }, [](void*, void*) {},
                    nullptr);
    work(handle);
    lock.lock();
    idle.emplace(name, handle);
}

const tandemDevice_t& open_device(const DeviceName& device) {
    const nb::gil_scoped_release release;
    return session_for(device.value_or("")).handle.device();
}

}  // namespace tandem::python

// The calls to AMD's own runtime that are the same whatever the GPU.
#include "backend_hip/amd/runtime.hpp"

#include <cstring>

#include "backend_hip/amd/properties.hpp"
#include "backend_hip/amd/release.hpp"
#include "backend_hip/check.hpp"

namespace tandem::hip {
namespace {

/// A device's hipDeviceProp_t, in the layout of the runtime's release.
class Properties {
public:
    explicit Properties(int device) {
        const auto get = is_rocm5_ ? call_runtime<"hipGetDeviceProperties", void*, int>
                                   : call_runtime<"hipGetDevicePropertiesR0600", void*, int>;
        check(get(bytes_.data(), device), "describe a device");
    }

    [[nodiscard]] const PropertiesLayout& layout() const {
        return is_rocm5_ ? rocm5_properties : rocm6_properties;
    }

    [[nodiscard]] std::string_view text_at(std::size_t offset) const { return &bytes_[offset]; }

    template <class Number>
    [[nodiscard]] Number number_at(std::size_t offset) const {
        Number number{};
        std::memcpy(&number, &bytes_[offset], sizeof(number));
        return number;
    }

private:
    bool is_rocm5_ = runtime_library().find("hipGetDevicePropertiesR0600") == nullptr;
    alignas(std::max_align_t) std::array<char, rocm6_properties.bytes> bytes_{};
};

}  // namespace

Context context_of(int device) {
    return device;
}

// A failure here shows in the call that the scope surrounds.
ContextScope::ContextScope(Context context) noexcept : entered_(context) {
    static_cast<void>(hipGetDevice(&previous_));
    if (previous_ != entered_) static_cast<void>(hipSetDevice(entered_));
}

ContextScope::~ContextScope() {
    if (previous_ != entered_) static_cast<void>(hipSetDevice(previous_));
}

DeviceFacts reported_facts(int device) {
    const Properties properties(device);
    const PropertiesLayout& layout = properties.layout();
    // Code built without the features, as in "gfx90a:xnack-", runs however they are set.
    const std::string_view target = properties.text_at(layout.target);
    const auto local_bytes = properties.number_at<int64_t>(layout.local_bytes);
    return {
        .model = std::string(properties.text_at(0)),
        .architecture = std::string(target.substr(0, target.find(':'))),
        .has_double = true,
        .compute_units = properties.number_at<int>(layout.compute_units),
        .max_group_size = properties.number_at<int>(layout.max_group_size),
        .wave_width = properties.number_at<int>(layout.wave_width),
        .memory_bytes = properties.number_at<int64_t>(layout.memory_bytes),
        .cache_bytes = properties.number_at<int>(layout.cache_bytes),
        .local_bytes = local_bytes,
        .large_local_bytes = local_bytes,
        .buffers_are_addresses = true,
    };
}

int device_of(hipStream_t stream) {
    int device = 0;
    if (stream == nullptr) {
        check(hipGetDevice(&device), "tell the current device");
    } else {
        device = hipGetStreamDeviceId(stream);
        require(device >= 0, "the stream is not a valid hipStream_t");
    }
    return device;
}

// ROCm's events keep a raw pointer to their stream. Streams of one priority share a few hardware
// queues, so at the usual priority the relay's waits would hold up some stream of the caller's.
hipStream_t create_relay(Context context) {
    constexpr int low_priority = 1;
    const ContextScope scope(context);
    hipStream_t relay = nullptr;
    check(hipStreamCreateWithPriority(&relay, hipStreamNonBlocking, low_priority),
          "create a stream");
    return relay;
}

void list_captured_nodes(hipStream_t stream, CapturedNodes& nodes) {
    // Early releases refuse to add a dependency to an active capture.
    if (Release::of_runtime() < Release{5, 6}) return;
    hipStreamCaptureStatus status = hipStreamCaptureStatusNone;
    const hipGraphNode_t* first = nullptr;
    std::size_t count = 0;
    check(hipStreamGetCaptureInfo_v2(stream, &status, nullptr, nullptr, &first, &count),
          "ask for a capture's latest nodes");
    nodes.assign(first, first + count);
}

void follow_captured_nodes(hipStream_t stream, CapturedNodes& nodes) {
    check(hipStreamUpdateCaptureDependencies(stream, nodes.data(), nodes.size(),
                                             hipStreamAddCaptureDependencies),
          "order the new stream after the old");
}

std::optional<backend::MiopenVersion> bundled_miopen() {
    if (!program_has_runtime()) return std::nullopt;
    const auto [major, minor] = miopen_of(Release::of_runtime());
    return {{static_cast<std::size_t>(major), static_cast<std::size_t>(minor), 0}};
}

hipError_t launch(const Launchable& kernel, void** arguments, hipStream_t stream) {
    const auto groups = [&](int axis) { return static_cast<unsigned>(kernel.grid.groups[axis]); };
    return hipModuleLaunchKernel(kernel.function, groups(0), groups(1), groups(2),
                                 kernel.grid.group_size, 1, 1, kernel.dynamic_local_bytes, stream,
                                 arguments, nullptr);
}

}  // namespace tandem::hip

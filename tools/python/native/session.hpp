// Where a call runs. Arrays on a GPU are used where they lie, through HIP, on their library's
// current stream and with temporary memory from its allocator. Arrays on the host go to the device
// that the caller names.
#pragma once

#include <functional>

#include "tools/python/native/array.hpp"

namespace tandem::python {

/// As tandemCreate takes it. None means the default device.
using DeviceName = std::optional<std::string>;

struct Session;

/// A call of the library that has been queued, and that can be repeated on other memory.
class Call {
public:
    static constexpr std::size_t max_arrays = 12;
    using Work = std::function<void(std::span<const client::View>)>;

    /// Releases the GIL, and calls `queue_work` with a view of each array. If no output has
    /// elements it does nothing.
    Call(const DeviceName& device, std::span<const Array> arrays, Work queue_work);

    /// Takes where each array starts now, and gives the solver that ran, or 0 if none did.
    std::uint64_t repeat(std::span<std::byte* const> starts);

    [[nodiscard]] std::span<const Array> arrays() const { return arrays_; }
    [[nodiscard]] std::uint64_t first_solver() const { return first_solver_; }

private:
    void queue(const auto& view_of) const;
    void queue_on_host() const;
    void queue_on_gpu(void* stream) const;

    std::vector<Array> arrays_;  ///< The session's mutex guards their memory and their views.
    Work queue_work_;
    Session* session_ = nullptr;
    std::uint64_t first_solver_ = 0;
};

/// Makes a call of a function with a parameter for each view. The call keeps a copy of the
/// function.
template <std::size_t count>
Call run(const DeviceName& device,
         const Array (&arrays)[count],  // NOLINT(modernize-avoid-c-arrays): its length is deduced.
         const auto& queue_work) {
    static_assert(count <= Call::max_arrays);
    return {device, arrays, [queue_work](std::span<const client::View> views) {
                [&]<std::size_t... index>(std::index_sequence<index...>) {
                    queue_work(views[index]...);
                }(std::make_index_sequence<count>());
            }};
}

/// Calls `work` with a handle that no other thread is using, for the device on which a call with
/// this array would run. It is for building programs, and has no memory to run them.
void aside(const DeviceName& device, const Array& array,
           const std::function<void(const client::Handle&)>& work);

/// Opens a device for arrays on the host, and describes it.
const tandemDevice_t& open_device(const DeviceName& device);

}  // namespace tandem::python

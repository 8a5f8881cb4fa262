// Where a call runs. Arrays on a GPU are used where they lie, through HIP, on their library's
// current stream and with temporary memory from its allocator. Arrays on the host go to the device
// that the caller names.
#pragma once

#include <functional>

#include "tools/python/native/array.hpp"

namespace tandem::python {

/// As tandemCreate takes it. None means the default device.
using DeviceName = std::optional<std::string>;

/// Releases the GIL, calls `queue_work` with a view of each array, and gives the solver that ran.
/// If no output has elements it does nothing, and gives 0.
std::uint64_t perform(const DeviceName& device, std::span<const Array> arrays,
                      const std::function<void(std::span<const client::View>)>& queue_work);

/// The same for a function with a parameter for each view.
template <std::size_t count>
std::uint64_t run(
    const DeviceName& device, const Array (&arrays)[count],
    const auto& queue_work) {  // NOLINT(modernize-avoid-c-arrays): its length is deduced.
    return perform(device, arrays, [&](std::span<const client::View> views) {
        [&]<std::size_t... index>(std::index_sequence<index...>) {
            queue_work(views[index]...);
        }(std::make_index_sequence<count>());
    });
}

/// Calls `work` with a handle that no other thread is using, for the device on which a call with
/// this array would run. It is for building programs, and has no memory to run them.
void aside(const DeviceName& device, const Array& array,
           const std::function<void(const client::Handle&)>& work);

/// Opens a device for arrays on the host, and describes it.
const tandemDevice_t& open_device(const DeviceName& device);

}  // namespace tandem::python

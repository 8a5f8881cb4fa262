#include "driver/devices.hpp"

#include <cstdio>
#include <string>

#include <fmt/core.h>

#include "driver/library.hpp"

namespace tandem::driver {
namespace {

/** Empty if it cannot be opened, as when TANDEM_DEVICE is wrong. The list is then needed most, and
 * the library has logged the cause. */
std::string default_device() {
    try {
        return Handle().device().name;
    } catch (const client::Error&) {
        return {};
    }
}

void print_table(int count) {
    const std::string default_name = default_device();
    fmt::print("  {:10} {:4} {:>5} {:>10}  {}\n", "name", "kind", "units", "memory", "model");
    for (int index = 0; index < count; ++index) {
        const tandemDevice_t* device = nullptr;
        client::check(tandemGetDevice(index, &device));
        fmt::print("{} {:10} {:4} {:5} {:6.1f} GiB  {}\n", device->name == default_name ? '*' : ' ',
                   device->name, device->isGpu ? "GPU" : "CPU", device->computeUnits,
                   static_cast<double>(device->memoryBytes) / (1 << 30), device->model);
        if (device->obstacle != nullptr) fmt::print("  {:10} unusable: {}\n", "", device->obstacle);
    }
    fmt::print("\n{}; --device or TANDEM_DEVICE chooses another.\n",
               default_name.empty() ? "The default device cannot be opened" : "* is the default");
}

}  // namespace

bool list_devices() {
    int count = 0;
    client::check(tandemGetDeviceCount(&count));
    if (count > 0) print_table(count);
    for (const tandemBackend_t backend : {tandemBackendOpenCL, tandemBackendHIP}) {
        const char* reason = nullptr;
        client::check(tandemGetBackendAbsence(backend, &reason));
        if (reason == nullptr) continue;
        fmt::print(count > 0 ? stdout : stderr, "No {} device: {}\n",
                   backend == tandemBackendHIP ? "HIP" : "OpenCL", reason);
    }
    return count > 0;
}

}  // namespace tandem::driver

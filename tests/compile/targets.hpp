// Devices that are not there, as the backends would describe them. A `model` names its compiler's
// target (compilers.py).
#pragma once

#include <vector>

#include "core/runtime/device_facts.hpp"

namespace tandem::test {

/// On HIP.
std::vector<DeviceFacts> made_up_gpus();

std::vector<DeviceFacts> made_up_opencl_devices();

}  // namespace tandem::test

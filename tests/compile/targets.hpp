// GPUs that are not there, as the HIP backend would describe them.
#pragma once

#include <vector>

#include "core/runtime/device_facts.hpp"

namespace tandem::test {

std::vector<DeviceFacts> made_up_gpus();

}  // namespace tandem::test

// What AMD's runtime says of any device, whatever its architecture.
#pragma once

#include "core/runtime/device_facts.hpp"

namespace tandem::hip {

DeviceFacts reported_facts(int device);

}  // namespace tandem::hip

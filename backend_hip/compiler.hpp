// Source to code object, with hipRTC. This needs no device, only the facts of one.
#pragma once

#include <string>

#include "core/runtime/device_facts.hpp"

namespace tandem::hip {

std::string compile(const std::string& source, const DeviceFacts& device, bool uses_warpgroup_unit);

}  // namespace tandem::hip

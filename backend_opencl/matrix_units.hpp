// AMD's and Intel's matrix instructions. AMD documents none for OpenCL, though its compiler takes
// the builtins, so each device is probed once with a kernel that uses them.
#pragma once

#include "backend_opencl/devices.hpp"

namespace tandem::opencl {

/// Leaves the facts as they are unless the probe builds, in waves of the width that it needs.
void add_matrix_unit(DeviceFacts& facts, const compute::context& context,
                     const compute::device& device);

}  // namespace tandem::opencl

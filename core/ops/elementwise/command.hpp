// The driver commands whose data is one shape.
#pragma once

#include <miopen/activation.h>

#include "core/solver/driver_command.hpp"

namespace tandem::elementwise {

/// A `bnorm` command with all the flags that do not depend on the pass.
DriverCommand batch_norm_command(const Tensor& x, const Tensor& scale,
                                 miopenActivationMode_t activation);

}  // namespace tandem::elementwise

// An activation function and its parameters.
#pragma once

#include <miopen/activation.h>

#include "core/error.hpp"

namespace tandem {

struct ActivationDescriptor {
    miopenActivationMode_t mode = miopenActivationPASTHRU;
    double alpha = 0;
    double beta = 0;
    double gamma = 0;
};

inline void require_valid(miopenActivationMode_t mode) {
    const auto value = static_cast<int>(mode);
    require((value >= miopenActivationPASTHRU && value <= miopenActivationCLAMP) ||
                (value >= tandemActivationGELU && value <= tandemActivationHardSwish),
            "{} is not an activation mode", value);
}

}  // namespace tandem

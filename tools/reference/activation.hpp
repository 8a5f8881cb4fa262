/** @file
 * The activation functions, as their formulas. */
#pragma once

#include <miopen/activation.h>

#include "reference/expected.hpp"

namespace tandem::reference {

struct Activation {
    miopenActivationMode_t mode = miopenActivationPASTHRU;
    double alpha = 0;
    double beta = 0;
    double gamma = 0;
};

/** The function at x. The type of the data decides how small a base POWER treats as zero. */
double activate(double x, const Activation& activation, miopenDataType_t type);

/** result = activation(result). */
void activate(Expected& result, const Activation& activation);

}  // namespace tandem::reference

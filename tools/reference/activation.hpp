/** @file
 * The activation functions, as their formulas. */
#pragma once

#include <array>

#include <miopen/activation.h>

#include "reference/expected.hpp"

namespace tandem::reference {

inline constexpr std::array activation_modes{
    miopenActivationPASTHRU,  miopenActivationLOGISTIC,    miopenActivationTANH,
    miopenActivationRELU,     miopenActivationSOFTRELU,    miopenActivationABS,
    miopenActivationPOWER,    miopenActivationCLIPPEDRELU, miopenActivationLEAKYRELU,
    miopenActivationELU,      miopenActivationCLAMP,       tandemActivationGELU,
    tandemActivationGELUTanh, tandemActivationSiLU,        tandemActivationHardSwish};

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

/** dy/dx. Some modes take it from y, whether or not that is the function at x. */
double derivative(double x, double y, const Activation& activation, miopenDataType_t type);

/** dx, in the layout of dy. */
Expected activation_backward(const Activation& activation, const HostTensor& x, const HostTensor& y,
                             const HostTensor& dy);

}  // namespace tandem::reference

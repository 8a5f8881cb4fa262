/** @file
 * Local response normalisation, and its gradient. */
#pragma once

#include <miopen/lrn.h>

#include "reference/expected.hpp"

namespace tandem::reference {

struct Lrn {
    miopenLRNMode_t mode = miopenLRNCrossChannel;
    int window = 5;
    double alpha = 1;
    double beta = 0.75;
    double offset = 1;
};

struct Responses {
    Expected y;
    Expected scales;
};

Responses lrn_forward(const Lrn& lrn, const HostTensor& x);

Expected lrn_backward(const Lrn& lrn, const HostTensor& x, const HostTensor& dy);

}  // namespace tandem::reference

/** @file
 * Softmax, its logarithm and their gradients. */
#pragma once

#include <miopen/softmax.h>

#include "reference/expected.hpp"

namespace tandem::reference {

struct Softmax {
    miopenSoftmaxAlgorithm_t algorithm = MIOPEN_SOFTMAX_ACCURATE;
    miopenSoftmaxMode_t mode = MIOPEN_SOFTMAX_MODE_CHANNEL;
};

Expected softmax_forward(const Softmax& softmax, const HostTensor& x);

Expected softmax_backward(const Softmax& softmax, const HostTensor& y, const HostTensor& dy);

}  // namespace tandem::reference

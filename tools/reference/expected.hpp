/** @file
 * A reference result together with how far a correct kernel may stray from it. Each operation
 * derives its own bound and carries its input's along, so a fused chain is checked by calling the
 * operations in order, and no test chooses a tolerance. */
#pragma once

#include <vector>

#include "reference/host_tensor.hpp"

namespace tandem::reference {

struct Expected {
    HostTensor tensor;         /**< Not yet rounded to its type. */
    std::vector<double> error; /**< For each element, the most that arithmetic may add to it. */
};

/** The unit roundoff of the arithmetic on a type: float's, unless the type is double. */
double arithmetic_roundoff(miopenDataType_t type);

/** An input, which is known without error. */
Expected exactly(HostTensor tensor);

/** Allows for a result being stored in its type, and read back by a later call. */
void pass_through_memory(Expected& result);

/** result = factor * result. */
void scale(Expected& result, double factor);

/** result += factor * addend, which is repeated along its axes of length 1. It is a bias, a
 * residual or the old output, and is not read if the factor is zero. */
void add(Expected& result, const HostTensor& addend, double factor = 1);

/** The parameters and statistics of batch normalisation, all of the same lengths. */
struct BatchNormEstimates {
    HostTensor scale;
    HostTensor bias;
    HostTensor mean;
    HostTensor variance;
    double epsilon = 1e-5;
};

/** result = scale * (result - mean) / sqrt(variance + epsilon) + bias. */
void normalize(Expected& result, const BatchNormEstimates& estimates);

}  // namespace tandem::reference

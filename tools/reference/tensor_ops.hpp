/** @file
 * The tensor operations. A result is described like its last argument, the old output. */
#pragma once

#include <miopen/tensor_ops.h>

#include "reference/expected.hpp"

namespace tandem::reference {

struct Scaled {
    const HostTensor& tensor;
    double factor = 1;
};

/** x + y. */
Expected transform(const Scaled& x, const Scaled& y);

/** op(a, b) + c, where b is repeated along its axes of length 1. */
Expected combine(miopenTensorOp_t op, const Scaled& a, const Scaled& b, const Scaled& c);

}  // namespace tandem::reference

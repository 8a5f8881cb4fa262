// The tensor operations, as element-wise problems. Each gives the problem and the call
// together, since a factor of 0 changes the problem.
#pragma once

#include <miopen/tensor_ops.h>

#include "core/ops/elementwise/problem.hpp"

namespace tandem::tensor_ops {

/// A tensor in its buffer.
struct Placed : elementwise::Term {
    Buffer buffer;
};

/// The same with its factor.
struct Scaled : Placed {
    double factor = 1;
};

struct Operation {
    elementwise::Problem problem;
    Call call;
};

/// `element` points to a value of y's type.
Operation set(const Placed& y, const void* element);

/// y = factor * y.
Operation scale(const Scaled& y);

/// y = factor * x + factor * y.
Operation transform(const Scaled& x, const Scaled& y);

/// Copies an int8 tensor into one that has, or lacks, channels of zeros up to a multiple of 4.
std::vector<Operation> repad_channels(const Placed& x, const Placed& y);

/// c = op(factor * a, factor * b) + factor * c.
Operation combine(miopenTensorOp_t op, const Scaled& a, const Scaled& b, const Scaled& c);

}  // namespace tandem::tensor_ops

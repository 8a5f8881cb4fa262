// A pooling as its kernels see it, for the portable solvers and for a CPU's.
#pragma once

#include "core/ops/pooling/problem.hpp"
#include "core/runtime/kernel_types.hpp"

namespace tandem::kernel {
#include "kernels_cl/portable/pooling/shape.h"
}  // namespace tandem::kernel

namespace tandem::pooling {

/// The threads are left for the solver to number.
kernel::Pooling lower(const Problem& problem);

/// The most elements along an axis that one result is made of.
int64_t terms_along(const kernel::PoolingAxis& along, Direction direction);

/// The same over all axes; 0 if nothing is summed.
int64_t terms_of_a_sum(const kernel::Pooling& shape, Direction direction);

}  // namespace tandem::pooling

// What the launches of every attention kernel share (kernels_cl/common/attention.cl).
#pragma once

#include "core/ops/attention/problem.hpp"
#include "core/runtime/kernel_types.hpp"

namespace tandem::kernel {
#include "kernels_cl/common/attention.h"
}

namespace tandem::attention {

/// The columns of a result for which a thread of the general kernel computes the scores once.
inline constexpr int general_columns = 32;

/// The forward pass has one kernel, and the backward pass one for dq and one for dk and dv. Each
/// sum then belongs to one group, which needs no atomics, at the price of computing scores twice.
enum class Pass { forward, dq, dkv };

/// A kernel keeps a tile of its results' rows resident, and streams the other tokens past them.
inline int64_t resident_rows(const Problem& problem, Pass pass) {
    return pass == Pass::dkv ? problem.keys() : problem.query_rows();
}

/// The arguments that ATTENTION_PARAMETERS stand for. `alignment` is that of the tensors of data.
std::vector<Argument> arguments_of(const Problem& problem, int alignment = 1);

}  // namespace tandem::attention

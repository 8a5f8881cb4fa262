// Plans for a CPU's solvers that have a kernel of their own, and are no loader of the GEMM layer.
#pragma once

#include "core/ops/convolution/gemm.hpp"

namespace tandem::convolution {

inline bool is_wgrad(const Problem& problem) {
    return problem.direction == Direction::backward_weights;
}

/// The correlation whose outputs such a kernel walks. A weight gradient walks the forward pass's.
Correlation walked_shape(const Problem& problem);

struct OwnKernel {
    std::string_view file;
    std::string_view name;
    Grid grid;  ///< In a weight gradient, its first axis is the splits of K.
    Correlation shape;
    ConstantArgument layout;
};

/// The kernel takes its shape, its layout, in a weight gradient the result's EpilogueLayout,
/// the two operands and the epilogue's parameters. Its program has IS_WGRAD defined.
Plan plan_with(const Problem& problem, const OwnKernel& kernel, const DeviceFacts& device);

}  // namespace tandem::convolution

// The second launch of a split product, which adds up its partial sums.
#pragma once

#include "core/ops/convolution/gemm.hpp"
#include "core/runtime/device_facts.hpp"

namespace tandem::convolution {

/// Where partial sums lie, as a view of the output.
View partials_view(const Correlation& shape, const Gemm& gemm, MatrixAccess access);

/// What becomes of a sum that is NaN. To recompute one by the plain formula, the product must have
/// one group, and partial sums that run along its rows.
enum class Nans { trusted, recomputed };

/// Makes room for the partial sums, and appends the launch.
void append_finish(Plan& plan, const Problem& problem, const DeviceFacts& device,
                   const Correlation& shape, const Gemm& gemm, MatrixAccess output,
                   Nans nans = Nans::trusted);

}  // namespace tandem::convolution

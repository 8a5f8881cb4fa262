// Every convolution, in every direction, lowered to the one computation that kernels know
// (kernels_cl/common/correlation.h).
//
//   direction         input  weights  output  images  channels  filters  taps
//   forward           x      w        y       N       C         K        the filter
//   backward data     dy     w        dx      N       K         C        the filter, reversed
//   backward weights  x      dy       dw      C       N         K        dy's positions
//
// For backward data the convolution's stride dilates the input; for backward weights, stride and
// dilation change places.
#pragma once

#include "core/ops/convolution/problem.hpp"
#include "core/ops/gemm/gemm.hpp"

namespace tandem::kernel {
#include "kernels_cl/common/correlation.h"
}

namespace tandem::convolution {

using kernel::Axis;
using kernel::Correlation;
using kernel::View;

inline constexpr Axis unit_axis{
    .input = 1, .taps = 1, .output = 1, .stride = 1, .dilation = 1, .input_dilation = 1};

/// The problem as one correlation, whose input may be dilated.
Correlation lower(const Problem& problem);

/// The forward pass over the same tensors, in which `output` is y or its gradient.
Correlation lower_forward(Problem problem);

/// A strided dgrad has input dilation, which most kernels cannot read. But outputs a stride apart
/// meet the same taps, and form a phase: a correlation of its own, with no input dilation.
///
/// The phases together write each output once, and any other problem has one phase. A phase that
/// meets no tap has a length of 0 in some filter axis. Each has been through merge_axes.
std::vector<Correlation> lower_to_phases(const Problem& problem);

/// How many phases there are at most, as a double because strides can be huge.
double phase_count(const Problem& problem);

bool has_vectorised_tensor(const Problem& problem);

/// Whether the problem suits kernels that take a launch for each phase: no vectorised tensor, and
/// not so many phases that launching them would cost more than the general kernel.
Requirement plain_phases(const Problem& problem);

/// Merges neighbouring spatial axes that behave as one: longer rows let tiles and vector accesses
/// run across the ends of short ones.
void merge_axes(Correlation& shape);

int64_t position_count(const Correlation& shape);
int64_t tap_count(const Correlation& shape);

/// Whether no tap along this axis ever falls outside the input.
bool stays_inside(const Axis& axis);

/// Whether each of several groups has one channel and one filter.
bool is_depthwise(const Problem& problem);

/// Whether the filter is 3x3, with no stride and no dilation of either kind in its rows and
/// columns.
bool is_unstrided_3x3(const Correlation& shape);

/// Whether, along rows and columns that are not dilated, every window of several taps meets the
/// input. Elsewhere Winograd's transforms would leave rounding noise in what is exactly zero.
bool windows_meet_input(const Correlation& shape);

}  // namespace tandem::convolution

// The data gradient of a strided convolution has a dilated input, which most kernels
// cannot read. But outputs a stride apart meet the same taps, and form a phase: a correlation of
// its own, with no input_dilation.
#pragma once

#include <vector>

#include "core/ops/convolution/correlation.hpp"

namespace tandem::convolution {

/// Between them the phases write each output once; a problem with no input_dilation has one. A
/// phase that meets no tap has a length of 0 in some filter axis. Axes that behave as one are
/// merged.
std::vector<Correlation> lower_to_phases(const Problem& problem);

/// Whether the problem suits kernels that take phases: no vectorised tensor, and not so many phases
/// that launching them would cost more than the general kernel.
Requirement plain_phases(const Problem& problem);

/// Merges neighbouring spatial axes that behave as one: longer rows let tiles and vector accesses
/// run across the ends of short ones.
void merge_axes(Correlation& shape);

}  // namespace tandem::convolution

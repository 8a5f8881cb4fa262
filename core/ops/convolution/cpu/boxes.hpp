// Cuts a correlation's indices into the boxes that a CPU's kernels work on
// (kernels_cl/cpu/convolution/boxes.h).
#pragma once

#include "core/ops/convolution/gemm.hpp"

namespace tandem::kernel {
#include "kernels_cl/cpu/convolution/boxes.h"
}

namespace tandem::convolution {

using kernel::Boxes;
using BoxLengths = std::array<int64_t, BOX_AXES>;

/// An outer axis and the spatial ones, and what limits a box along each.
struct IndexSpace {
    IndexSpace(int outer, const Correlation& shape, int Axis::* length, bool has_fast_outer);

    BoxLengths lengths;
    BoxLengths max_extents;
    BoxLengths granules{1, 1, 1, 1};  ///< An axis is cut at multiples of these, if they fit.
    bool outer_is_fast;
};

/// Boxes of at most `max_volume` elements, which take as much as they can of the fastest axes. An
/// empty space has one box, an empty one.
Boxes cut_into_boxes(const IndexSpace& space, int64_t max_volume);

int count_of(const Boxes& boxes);

/// The elements of a whole box.
int volume_of(const Boxes& boxes);

}  // namespace tandem::convolution

// From a packed copy (packing.h) back to its source.
#pragma once

#include "kernels_cl/common/correlation.cl"
#include "kernels_cl/common/divisor.cl"
#include "kernels_cl/nvidia/hopper/packing.h"

// Takes a point, with an element of its line as `inner`. Gives -1 where the copy holds a zero.
FUNCTION int source_offset(const Packing* packing, Position at) {
    int element = at.inner;
    at.inner = take_digit(&element, packing->planes);
    bool inside = true;
    UNROLL
    for (int axis = SPATIAL_AXES - 1; axis >= 0; --axis) {
        const PackedAxis along = packing->axes[axis];
        at.spatial[axis] =
            at.spatial[axis] * along.step - along.padding + take_digit(&element, along.fold);
        inside &= is_within(at.spatial[axis], along.length);
    }
    return inside && element == 0 ? (int)offset_in(&packing->source, at) : -1;
}

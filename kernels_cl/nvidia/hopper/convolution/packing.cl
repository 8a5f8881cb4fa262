// From a packed copy (packing.h) back to its source.
#pragma once

#include "kernels_cl/common/correlation.cl"
#include "kernels_cl/common/fast_divmod.cl"
#include "kernels_cl/nvidia/hopper/convolution/packing.h"

// Where the positions that fold into a point start.
FUNCTION Position first_of_point(const Packing* packing, Position point) {
    UNROLL
    for (int axis = 0; axis < SPATIAL_AXES; ++axis) {
        const PackedAxis along = packing->axes[axis];
        point.spatial[axis] = point.spatial[axis] * along.step - along.padding;
    }
    return point;
}

// Takes from a number the digits that say how far on from that first position it is.
FUNCTION Position unfold(const Packing* packing, Position at, int* number) {
    UNROLL
    for (int axis = SPATIAL_AXES - 1; axis >= 0; --axis) {
        at.spatial[axis] += divmod(number, packing->axes[axis].fold);
    }
    return at;
}

FUNCTION bool is_in_source(const Packing* packing, Position at) {
    bool is_inside = true;
    UNROLL
    for (int axis = 0; axis < SPATIAL_AXES; ++axis) {
        is_inside &= is_within(at.spatial[axis], packing->axes[axis].length);
    }
    return is_inside;
}

// Takes a point, with an element of its line as `inner`. Gives -1 where the copy holds a zero.
FUNCTION int source_offset(const Packing* packing, Position at) {
    int element = at.inner;
    at.inner = divmod(&element, packing->planes);
    at = unfold(packing, first_of_point(packing, at), &element);
    return is_in_source(packing, at) && element == 0 ? (int)offset_in(&packing->source, at) : -1;
}

// From a packed copy (packing.h) back to its source.
#pragma once

#include "kernels_cl/common/correlation.cl"
#include "kernels_cl/nvidia/hopper/convolution/packing.h"

// The first of the positions that fold into a pixel.
FUNCTION Position first_of_pixel(const Packing* packing, Position pixel) {
    FOR_EACH_SPATIAL_AXIS(axis) {
        const PackedAxis along = packing->axes[axis];
        pixel.spatial[axis] = pixel.spatial[axis] * along.step - along.padding;
    }
    return pixel;
}

// Decomposes `number` into an offset within the fold, adds that to `at`, and leaves the quotient.
FUNCTION Position unfold(const Packing* packing, Position at, int* number) {
    UNROLL
    for (int axis = SPATIAL_AXES - 1; axis >= 0; --axis) {
        at.spatial[axis] += divmod(number, packing->axes[axis].fold);
    }
    return at;
}

FUNCTION bool is_in_source(const Packing* packing, Position at) {
    bool is_inside = true;
    FOR_EACH_SPATIAL_AXIS(axis) {
        is_inside &= is_within(at.spatial[axis], packing->axes[axis].length);
    }
    return is_inside;
}

// The source of a pixel's element number `at.inner`, or -1 where the copy holds a zero.
FUNCTION int source_offset(const Packing* packing, Position at) {
    int element = at.inner;
    at.inner = divmod(&element, packing->channels);
    at = unfold(packing, first_of_pixel(packing, at), &element);
    return is_in_source(packing, at) && element == 0 ? (int)offset_in(&packing->source, at) : -1;
}

// Finding the n-th place of a walk in each of its tensors.
#pragma once

#include "kernels_cl/common/divisor.cl"
#include "kernels_cl/common/elements.cl"
#include "kernels_cl/common/walk.h"

typedef struct {
    index_t in[WALK_TENSORS];
} Offsets;

FUNCTION index_t take_coordinate(index_t* place, const WalkAxis* axis) {
#if WIDE_INDEX
    const index_t coordinate = *place % axis->length;
    *place /= axis->length;
    return coordinate;
#else
    return take_digit(place, axis->divisor);
#endif
}

// `rank` is the walk's. Where it is a constant, only the arithmetic of those axes is compiled, and
// only for the tensors whose offsets are used.
FUNCTION Offsets locate(const Walk* walk, int rank, index_t place) {
    Offsets offsets;
    UNROLL
    for (int tensor = 0; tensor < WALK_TENSORS; ++tensor) {
        offsets.in[tensor] = (index_t)walk->origins[tensor];
    }
    UNROLL
    for (int axis = 0; axis < WALK_AXES; ++axis) {
        if (axis >= rank) continue;
        const index_t coordinate =
            axis == rank - 1 ? place : take_coordinate(&place, &walk->axes[axis]);
        UNROLL
        for (int tensor = 0; tensor < WALK_TENSORS; ++tensor) {
            offsets.in[tensor] += coordinate * (index_t)walk->axes[axis].strides[tensor];
        }
    }
    return offsets;
}

// The group's number in a grid from elementwise::grid_of(), which folds long grids into rows.
FUNCTION index_t group_in_grid() {
    return (index_t)group_id(1) * group_count(0) + group_id(0);
}

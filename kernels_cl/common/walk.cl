// Index decomposition: finding the n-th place of a walk in each of its tensors.
#pragma once

#include "kernels_cl/common/elements.cl"
#include "kernels_cl/common/fast_divmod.cl"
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
    const FastDivmod length = {(unsigned)axis->length, axis->multiplier, axis->shift};
    return divmod(place, length);
#endif
}

// The offsets of a place of the walk whose axes are `innermost[0]`, `innermost[step]` and so
// on. Where the rank is a constant, only the arithmetic of those axes is compiled, and only for the
// tensors whose offsets are used.
FUNCTION Offsets walk_to(const WalkAxis* innermost, int step, int rank, index_t place) {
    Offsets offsets = {{0}};
    UNROLL
    for (int number = 0; number < WALK_AXES; ++number) {
        if (number >= rank) continue;
        const WalkAxis* axis = &innermost[number * step];
        const index_t coordinate = number == rank - 1 ? place : take_coordinate(&place, axis);
        UNROLL
        for (int tensor = 0; tensor < WALK_TENSORS; ++tensor) {
            offsets.in[tensor] += coordinate * (index_t)axis->strides[tensor];
        }
    }
    return offsets;
}

// `rank` is that of the walk, here and in the next two.
FUNCTION Offsets locate(const Walk* walk, int rank, index_t place) {
    return walk_to(walk->axes, 1, rank, place);
}

FUNCTION Offsets locate_kept(const SplitWalk* walk, int rank, index_t place) {
    return walk_to(&walk->axes[KEPT_AXIS(0)], 1, rank, place);
}

// The offsets count from a place of the kept axes.
FUNCTION Offsets locate_reduced(const SplitWalk* walk, int rank, index_t place) {
    return walk_to(&walk->axes[REDUCED_AXIS(0)], -1, rank, place);
}

// The group's number in a grid from elementwise::grid_of(), which folds long grids into rows.
FUNCTION index_t group_in_grid() {
    return (index_t)group_id(1) * group_count(0) + group_id(0);
}

// Finding elements in the tensors of a correlation.
#pragma once

#include "kernels_cl/common/elements.cl"
// After the type `real`, which it uses.
#include "kernels_cl/common/correlation.h"

// A place in a view, or a step from one place to another.
typedef struct {
    int group;
    int outer;
    int inner;
    int spatial[SPATIAL_AXES];
} Position;

FUNCTION index_t step_in(const View* view, Position step) {
    index_t offset = step.group * (index_t)view->group + step.outer * (index_t)view->outer +
                     step.inner * (index_t)view->inner;
    UNROLL
    for (int axis = 0; axis < SPATIAL_AXES; ++axis) {
        offset += step.spatial[axis] * (index_t)view->spatial[axis];
    }
    return offset;
}

FUNCTION index_t offset_in(const View* view, Position at) {
    index_t offset = (index_t)view->offset + step_in(view, at);
#if VECTORISED_TENSORS
    const Lanes lanes = view->lanes;
    const index_t channel =
        at.group * (index_t)lanes.per_group + (lanes.is_outer ? at.outer : at.inner);
    offset +=
        (channel >> lanes.bits) * (index_t)lanes.block_stride + (channel & ((1 << lanes.bits) - 1));
#endif
    return offset;
}

// One comparison serves for both ends, because a negative coordinate wraps to a huge one.
FUNCTION bool is_within(int coordinate, int length) {
    return (uint)coordinate < (uint)length;
}

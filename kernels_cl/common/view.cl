// Finding elements in a view (view.h).
#pragma once

#include "kernels_cl/common/elements.cl"
#include "kernels_cl/common/fast_divmod.cl"
#include "kernels_cl/common/view.h"

#define FOR_EACH_SPATIAL_AXIS(axis) \
    UNROLL                          \
    for (int axis = 0; axis < SPATIAL_AXES; ++axis)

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
    FOR_EACH_SPATIAL_AXIS(axis) {
        offset += step.spatial[axis] * (index_t)view->spatial[axis];
    }
    return offset;
}

FUNCTION index_t offset_in(const View* view, Position at) {
    int lane = 0;
#if VECTORISED_TENSORS
    const Lanes lanes = view->lanes;
    const int blocked = at.group * lanes.per_group + (lanes.is_outer ? at.outer : at.inner);
    lane = blocked & ((1 << lanes.bits) - 1);
    at.outer = lanes.is_outer ? blocked >> lanes.bits : at.outer;
    at.inner = lanes.is_outer ? at.inner : blocked >> lanes.bits;
#endif
    return (index_t)view->offset + step_in(view, at) + lane;
}

// One comparison serves for both ends, because a negative coordinate wraps to a huge one.
FUNCTION bool is_within(int coordinate, int length) {
    return (uint)coordinate < (uint)length;
}

FUNCTION Position decompose(int index, const IndexShape* shape) {
    Position at = {0, 0, 0, {0, 0, 0}};
    at.outer = divmod(&index, shape->fast_outer);
    UNROLL
    for (int axis = SPATIAL_AXES - 1; axis >= 0; --axis) {
        at.spatial[axis] = divmod(&index, shape->spatial[axis]);
    }
    at.outer += index;
    return at;
}

FUNCTION bool has_fast_outer(const IndexShape* shape) {
    return shape->fast_outer.value > 1;
}

// How many indices, from the one at `at` on, differ in the fastest coordinate alone.
FUNCTION int rest_of_run(const IndexShape* shape, Position at) {
    return has_fast_outer(shape) ? (int)shape->fast_outer.value - at.outer
                                 : (int)shape->spatial[2].value - at.spatial[2];
}

// Finding a box (boxes.h), and listing where its elements lie.
#pragma once

#include "kernels_cl/common/view.cl"
#include "kernels_cl/cpu/convolution/boxes.h"
#include "kernels_cl/cpu/gemm/vector_list.cl"

#define FOR_EACH_BOX_AXIS(axis) \
    UNROLL                      \
    for (int axis = 0; axis < BOX_AXES; ++axis)

typedef struct {
    int first[BOX_AXES];
    int extents[BOX_AXES];
    bool outer_is_fast;
} Box;

typedef struct {
    index_t of[BOX_AXES];
} Steps;

// An empty axis has one box too.
FUNCTION int boxes_along(const Boxes* boxes, int axis) {
    const int length = boxes->lengths[axis];
    return length <= boxes->extents[axis] ? 1 : (length - 1) / boxes->extents[axis] + 1;
}

FUNCTION int count_of(const Boxes* boxes) {
    int count = 1;
    FOR_EACH_BOX_AXIS(axis) count *= boxes_along(boxes, axis);
    return count;
}

// Boxes are numbered with the outer axis slowest.
FUNCTION Box box_of(const Boxes* boxes, int number) {
    Box box = {.outer_is_fast = boxes->outer_is_fast};
    UNROLL
    for (int axis = BOX_AXES - 1; axis >= 0; --axis) {
        const int count = boxes_along(boxes, axis);
        if (count > 1) {
            box.first[axis] = number % count * boxes->extents[axis];
            number /= count;
        }
        box.extents[axis] = min(boxes->extents[axis], boxes->lengths[axis] - box.first[axis]);
    }
    return box;
}

FUNCTION int volume_of(const Box* box) {
    return box->extents[0] * box->extents[1] * box->extents[2] * box->extents[3];
}

FUNCTION Steps steps_in(const View* view, index_t outer) {
    return (Steps){{outer, view->spatial[0], view->spatial[1], view->spatial[2]}};
}

FUNCTION index_t offset_of_box(const Box* box, Steps steps) {
    index_t offset = 0;
    FOR_EACH_BOX_AXIS(axis) offset += box->first[axis] * steps.of[axis];
    return offset;
}

// The axis that is so many places from the fastest.
FUNCTION int axis_from_fastest(const Box* box, int place) {
    return (BOX_AXES - 1 - place + box->outer_is_fast) % BOX_AXES;
}

FUNCTION Position position_in_box(const Box* box, int element) {
    int at[BOX_AXES];
    for (int place = 0; place < BOX_AXES; ++place) {
        const int axis = axis_from_fastest(box, place);
        at[axis] = box->first[axis] + element % box->extents[axis];
        element /= box->extents[axis];
    }
    return (Position){0, at[0], 0, {at[1], at[2], at[3]}};
}

typedef struct __attribute__((packed)) {
    long4 lanes;
} FourOffsets;

// Lists the offsets of a box's elements, of which the first has `origin`. Each axis repeats the
// list so far, which keeps the inner loop long however short the axes are.
STAGE Offsets list_offsets(index_t* list, const Box* box, index_t origin, const index_t* steps) {
    if (volume_of(box) == 0) return (Offsets){list, 0, 1};
    list[0] = origin;
    long count = 1;
    long run = 1;
    NO_UNROLL
    for (int place = 0; place < BOX_AXES; ++place) {
        const int axis = axis_from_fastest(box, place);
        const long extent = box->extents[axis];
        const index_t step = steps[axis];
        if (count == 1) {
            long4 offsets = origin + (long4)(0, 1, 2, 3) * step;
            NO_UNROLL
            for (long i = 0; i < extent; i += 4, offsets += 4 * step)
                ((FourOffsets*)(list + i))->lanes = offsets;
        }
        NO_UNROLL
        for (long copy = 1; count > 1 && copy < extent; ++copy) {
            NO_UNROLL
            for (long i = 0; i < count; i += 4) {
                ((FourOffsets*)(list + copy * count + i))->lanes =
                    ((const FourOffsets*)(list + i))->lanes + copy * step;
            }
        }
        if (run == count && step == count) run *= extent;
        count *= extent;
    }
    return (Offsets){list, count, run};
}

// Lists where a box's elements lie in a tensor with these steps.
FUNCTION Offsets list_in_tensor(index_t* list, const Box* box, index_t origin, Steps steps) {
    return list_offsets(list, box, origin + offset_of_box(box, steps), steps.of);
}

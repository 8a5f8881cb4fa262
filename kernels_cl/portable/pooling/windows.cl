// Which inputs and outputs of a pooling meet, and the kernels of points.cl and strips.cl.
//
// Defined by the solver: THREADS, LANES, TUNED, WIDE_INDEX, BLOCK_TERMS; and if TUNED, then TYPE,
// MODE, INDEX_BYTES, CHANNELS_LAST, HAS_DEPTH, SIDE, and REACH: the most rows and columns that a
// thread reads, if they are few enough to unroll, or else 0.
#pragma once

#include "kernels_cl/common/vectors.cl"
#include "kernels_cl/common/walk.cl"
#include "kernels_cl/portable/pooling/shape.h"
#include "kernels_cl/portable/window_sums.cl"

#define DATA_TYPE FIXED_OR(TYPE, shape->type)
#define IS_MAXIMUM (FIXED_OR(MODE, shape->mode) == POOLING_MAX)
#define INDEX_SIZE FIXED_OR(INDEX_BYTES, shape->index_bytes)

typedef struct {
    int along[POOLING_AXES];
} Point;

// From `begin` up to `end` on each spatial axis.
typedef struct {
    Point begin;
    Point end;
} Box;

// An unrolled loop visits REACH steps whatever the box, so that all its loads can start at once. A
// step outside the box repeats the last one inside, and is then ignored.
#if REACH
#define FOR_EACH_STEP(step, box, axis) \
    UNROLL                             \
    for (int step = 0; step < REACH; ++step)
#else
#define FOR_EACH_STEP(step, box, axis) \
    for (int step = 0; step < (box).end.along[axis] - (box).begin.along[axis]; ++step)
#endif

#define OFFSET_OF(point, stride)                         \
    ((point).along[0] * (index_t)shape->axes[0].stride + \
     (point).along[1] * (index_t)shape->axes[1].stride + \
     (point).along[2] * (index_t)shape->axes[2].stride + \
     (point).along[3] * (index_t)shape->axes[3].stride + \
     (point).along[4] * (index_t)shape->axes[4].stride)

#define FOR_EACH_SPATIAL_AXIS(axis) \
    UNROLL                          \
    for (int axis = POOLING_DEPTH; axis < POOLING_AXES; ++axis)

FUNCTION bool is_flat(int axis) {
    return axis == POOLING_DEPTH && !FIXED_OR(HAS_DEPTH, true);
}

// Decomposes a thread's number into the first point that it writes, if each has `channels`
// channels.
FUNCTION Point point_of(const Pooling* shape, index_t thread, int channels) {
    int at[POOLING_AXES];
    const bool channels_last = FIXED_OR(CHANNELS_LAST, shape->has_channels_last);
    UNROLL
    for (int place = 0; place < POOLING_AXES - 1; ++place) {
        const FastDivmod length = shape->thread_lengths[place];
        const WalkAxis axis = {length.value, {0}, length.multiplier, length.shift};
        const bool is_depth = place == (channels_last ? 3 : 2);
        at[place] = is_depth && is_flat(POOLING_DEPTH) ? 0 : (int)take_coordinate(&thread, &axis);
    }
    const Point last = {{(int)thread, at[0] * channels, at[3], at[2], at[1]}};
    const Point first = {{(int)thread, at[3] * channels, at[2], at[1], at[0]}};
    return channels_last ? last : first;
}

// The elements of x in the window of an output.
FUNCTION Box window_of(const Pooling* shape, Point output) {
    Box box = {output, output};
    FOR_EACH_SPATIAL_AXIS(axis) {
        const PoolingAxis* along = &shape->axes[axis];
        const int origin = output.along[axis] * (int)along->stride.value - along->padding;
        box.begin.along[axis] = is_flat(axis) ? 0 : max(origin, 0);
        box.end.along[axis] = is_flat(axis) ? 1 : min(origin + along->window, along->input);
    }
    return box;
}

// The outputs whose windows hold an element of x.
FUNCTION Box cover_of(const Pooling* shape, Point input) {
    Box box = {input, input};
    FOR_EACH_SPATIAL_AXIS(axis) {
        const PoolingAxis* along = &shape->axes[axis];
        const int padded = input.along[axis] + along->padding;
        const int begin =
            padded < along->window ? 0 : divide(padded - along->window, along->stride) + 1;
        box.begin.along[axis] = is_flat(axis) ? 0 : begin;
        box.end.along[axis] =
            is_flat(axis) ? 1 : min(divide(padded, along->stride) + 1, along->output);
    }
    return box;
}

FUNCTION bool is_empty(Box box) {
    return box.end.along[POOLING_DEPTH] <= box.begin.along[POOLING_DEPTH] ||
           box.end.along[POOLING_HEIGHT] <= box.begin.along[POOLING_HEIGHT] ||
           box.end.along[POOLING_WIDTH] <= box.begin.along[POOLING_WIDTH];
}

// Says whether the step lies inside the box, and moves to the nearest point that does.
FUNCTION bool visit(Box box, int slice, int row, int column, Point* point) {
    *point = box.begin;
    row += box.begin.along[POOLING_HEIGHT];
    column += box.begin.along[POOLING_WIDTH];
    point->along[POOLING_DEPTH] = slice;
    point->along[POOLING_HEIGHT] = min(row, box.end.along[POOLING_HEIGHT] - 1);
    point->along[POOLING_WIDTH] = min(column, box.end.along[POOLING_WIDTH] - 1);
    return row < box.end.along[POOLING_HEIGHT] && column < box.end.along[POOLING_WIDTH];
}

// An element's weight in an average.
FUNCTION float weight_in(const Pooling* shape, Point output) {
    const Box window = window_of(shape, output);
    float count = 1;
    FOR_EACH_SPATIAL_AXIS(axis) {
        count *= FIXED_OR(MODE, shape->mode) == POOLING_AVERAGE
                     ? max(window.end.along[axis] - window.begin.along[axis], 1)
                     : shape->axes[axis].window;
    }
    return 1 / count;
}

// The sum of a window may overflow where its mean does not. The sum is then taken again with each
// term shrunk by a power of two, which is exact.
FUNCTION bool needs_shrinking(const Pooling* shape, const float* means) {
    if (IS_MAXIMUM || DATA_TYPE == TYPE_F16) return false;
    bool is_finite = true;
    FOR_EACH_LANE(lane) is_finite &= fabs(means[lane]) < INFINITY;
    return !is_finite;
}

FUNCTION float shrinkage_of(const Pooling* shape) {
    float terms = 4;
    FOR_EACH_SPATIAL_AXIS(axis) terms *= min(shape->axes[axis].window, shape->axes[axis].input);
    const uint exponent_bits = 0x7f800000u;
    return as_float(as_uint(1 / terms) & exponent_bits);
}

// The index that an output holds if this input is its maximum.
FUNCTION index_t index_of(const Pooling* shape, Point input, Point output) {
    index_t index = 0;
    FOR_EACH_SPATIAL_AXIS(axis) {
        if (is_flat(axis)) continue;
        const PoolingAxis* along = &shape->axes[axis];
        const int origin = output.along[axis] * (int)along->stride.value - along->padding;
        index = shape->indexes_window ? index * along->window + (input.along[axis] - origin)
                                      : index * along->input + input.along[axis];
    }
    return index;
}

// The first of equal values wins, so a repeat never does. A NaN beats any number.
FUNCTION bool beats(float value, float best) {
    return !(value <= best) && best == best;
}

// With strides of 2, the same windows cover each square of four elements, so backward a thread
// takes both of its rows.
#define SQUARE_SIDE FIXED_OR(SIDE, 1)

// Squares are aligned with the windows, so the first of them may start in the padding.
FUNCTION Point in_square_along(const Pooling* shape, Point square, int axis, int place) {
    square.along[axis] =
        square.along[axis] * SQUARE_SIDE - shape->axes[axis].padding % SQUARE_SIDE + place;
    return square;
}

// NVIDIA's OpenCL compiler moves sums out of registers if they are assigned under a condition, and
// adding a chosen zero takes one more instruction than this.
FUNCTION float added_if(bool adds, float sum, float term) {
    const float added = sum + term;
    return adds ? added : sum;
}

// The including file defines these three. pool() says whether its results need shrinking.
FUNCTION Point first_point(const Pooling* shape, index_t thread);
FUNCTION bool pool(const Pooling* shape, Point first, float shrinkage, GLOBAL const void* x,
                   GLOBAL void* y, GLOBAL void* indices);
FUNCTION void gather_gradient(const Pooling* shape, Point square, GLOBAL void* dx,
                              GLOBAL const void* dy, GLOBAL const void* indices);

KERNEL(THREADS)
pool_forward(const Pooling shape, BUFFER(const void, x), BUFFER(void, y), BUFFER(void, indices)) {
    const index_t thread = group_in_grid() * THREADS + local_id();
    if (thread >= shape.thread_count) return;
    const Point first = first_point(&shape, thread);
    GLOBAL const void* x = START_OF(x);
    GLOBAL void* y = START_OF(y);
    if (pool(&shape, first, 1, x, y, START_OF(indices)))
        pool(&shape, first, shrinkage_of(&shape), x, y, START_OF(indices));
}

KERNEL(THREADS)
pool_backward(const Pooling shape, BUFFER(void, dx), BUFFER(const void, dy),
              BUFFER(const void, indices)) {
    const index_t thread = group_in_grid() * THREADS + local_id();
    if (thread < shape.thread_count) {
        gather_gradient(&shape, first_point(&shape, thread), START_OF(dx), START_OF(dy),
                        START_OF(indices));
    }
}

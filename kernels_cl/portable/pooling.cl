// Pooling and its gradient. A thread writes one position of LANES channels. Backward it gathers
// from the windows that cover that position, so there are no atomics and nothing is cleared first.
//
// Defined by the solver: THREADS, LANES, TUNED, WIDE_INDEX; and if TUNED, then TYPE, MODE,
// INDEX_BYTES, CHANNELS_LAST, IN_PACKS (the lanes are neighbours in every tensor), HAS_DEPTH, SIDE,
// and REACH: the most rows and columns that a thread reads, if they are few enough to unroll, or
// else 0.
#include "kernels_cl/common/integer_lanes.cl"
#include "kernels_cl/common/walk.cl"
#include "kernels_cl/portable/pooling.h"

#define DATA_TYPE FIXED_OR(TYPE, shape->type)
#define IS_MAXIMUM (FIXED_OR(MODE, shape->mode) == POOLING_MAX)
#define INDEX_SIZE FIXED_OR(INDEX_BYTES, shape->index_bytes)
#define LANES_IN_PACKS FIXED_OR(IN_PACKS, false)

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

#define LANE_STEP(stride) (index_t) shape->axes[POOLING_CHANNELS].stride

FUNCTION bool is_flat(int axis) {
    return axis == POOLING_DEPTH && !FIXED_OR(HAS_DEPTH, true);
}

FUNCTION Point point_of(const Pooling* shape, index_t thread) {
    int digits[POOLING_AXES];
    const bool channels_last = FIXED_OR(CHANNELS_LAST, shape->has_channels_last);
    UNROLL
    for (int place = 0; place < POOLING_AXES - 1; ++place) {
        const WalkAxis radix = {shape->radices[place].value, {0}, shape->radices[place]};
        const bool is_depth = place == (channels_last ? 3 : 2);
        digits[place] =
            is_depth && is_flat(POOLING_DEPTH) ? 0 : (int)take_coordinate(&thread, &radix);
    }
    const Point last = {{(int)thread, digits[0] * LANES, digits[3], digits[2], digits[1]}};
    const Point first = {{(int)thread, digits[3] * LANES, digits[2], digits[1], digits[0]}};
    return channels_last ? last : first;
}

// The elements of x in the window of an output.
FUNCTION Box window_of(const Pooling* shape, Point output) {
    Box box = {output, output};
    UNROLL
    for (int axis = POOLING_DEPTH; axis < POOLING_AXES; ++axis) {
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
    UNROLL
    for (int axis = POOLING_DEPTH; axis < POOLING_AXES; ++axis) {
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

#define FOR_EACH_POINT(box, slice, row, column)                                                    \
    if (!is_empty(box))                                                                            \
        for (int slice = (box).begin.along[POOLING_DEPTH]; slice < (box).end.along[POOLING_DEPTH]; \
             ++slice)                                                                              \
    FOR_EACH_STEP(row, box, POOLING_HEIGHT) FOR_EACH_STEP(column, box, POOLING_WIDTH)

// What an element's share of an average is.
FUNCTION float share_in(const Pooling* shape, Point output) {
    const Box window = window_of(shape, output);
    float count = 1;
    UNROLL
    for (int axis = POOLING_DEPTH; axis < POOLING_AXES; ++axis) {
        count *= FIXED_OR(MODE, shape->mode) == POOLING_AVERAGE
                     ? max(window.end.along[axis] - window.begin.along[axis], 1)
                     : shape->axes[axis].window;
    }
    return 1 / count;
}

// The index that an output holds if this input is its maximum.
FUNCTION index_t index_of(const Pooling* shape, Point input, Point output) {
    index_t index = 0;
    UNROLL
    for (int axis = POOLING_DEPTH; axis < POOLING_AXES; ++axis) {
        if (is_flat(axis)) continue;
        const PoolingAxis* along = &shape->axes[axis];
        const int origin = output.along[axis] * (int)along->stride.value - along->padding;
        index = shape->indexes_window ? index * along->window + (input.along[axis] - origin)
                                      : index * along->input + input.along[axis];
    }
    return index;
}

FUNCTION void pool_window(const Pooling* shape, Point output, GLOBAL const void* x, GLOBAL void* y,
                          GLOBAL void* indices) {
    const Box window = window_of(shape, output);
    float results[LANES];
    index_t winners[LANES];
    FOR_EACH_LANE(lane) {
        results[lane] = IS_MAXIMUM ? -INFINITY : 0;
        winners[lane] = is_empty(window) ? -1 : index_of(shape, window.begin, output);
    }
    FOR_EACH_POINT(window, slice, row, column) {
        Point input;
        const bool is_inside = visit(window, slice, row, column, &input);
        const index_t index = index_of(shape, input, output);
        float values[LANES];
        load_lanes(DATA_TYPE, LANES_IN_PACKS, x, OFFSET_OF(input, x_stride), LANE_STEP(x_stride),
                   values);
        FOR_EACH_LANE(lane) {
            // The first of equal values wins, so a repeat never does. A NaN beats any number.
            const bool wins = !(values[lane] <= results[lane]) && results[lane] == results[lane];
            if (IS_MAXIMUM && wins) {
                results[lane] = values[lane];
                winners[lane] = index;
            }
            if (!IS_MAXIMUM && is_inside) results[lane] += values[lane];
        }
    }
    if (!IS_MAXIMUM) {
        const float share = share_in(shape, output);
        FOR_EACH_LANE(lane) results[lane] *= share;
    }
    store_lanes(DATA_TYPE, LANES_IN_PACKS, y, OFFSET_OF(output, y_stride), LANE_STEP(y_stride),
                results);
    store_integers(INDEX_SIZE, LANES_IN_PACKS, indices, OFFSET_OF(output, index_stride),
                   LANE_STEP(index_stride), winners);
}

// With strides of 2, the same windows cover each square of four elements, so a thread takes them
// all.
#define SQUARE_SIDE FIXED_OR(SIDE, 1)
#define SQUARE_POINTS (SQUARE_SIDE * SQUARE_SIDE)

// Squares are aligned with the windows, so the first of them may start in the padding.
FUNCTION Point point_in_square(const Pooling* shape, Point square, int place) {
    UNROLL
    for (int axis = POOLING_HEIGHT; axis < POOLING_AXES; ++axis) {
        square.along[axis] = square.along[axis] * SQUARE_SIDE -
                             shape->axes[axis].padding % SQUARE_SIDE +
                             (axis == POOLING_HEIGHT ? place / SQUARE_SIDE : place % SQUARE_SIDE);
    }
    return square;
}

FUNCTION bool holds(Box box, Point point) {
    bool is_inside = true;
    UNROLL
    for (int axis = POOLING_HEIGHT; axis < POOLING_AXES; ++axis) {
        is_inside &=
            point.along[axis] >= box.begin.along[axis] && point.along[axis] < box.end.along[axis];
    }
    return is_inside;
}

FUNCTION void gather_gradient(const Pooling* shape, Point square, GLOBAL void* dx,
                              GLOBAL const void* dy, GLOBAL const void* indices) {
    const Box cover = cover_of(shape, point_in_square(shape, square, 0));
    float sums[SQUARE_POINTS][LANES] = {{0}};
    FOR_EACH_POINT(cover, slice, row, column) {
        Point output;
        const bool is_new = visit(cover, slice, row, column, &output);
        float gradients[LANES];
        index_t winners[LANES];
        load_lanes(DATA_TYPE, LANES_IN_PACKS, dy, OFFSET_OF(output, y_stride), LANE_STEP(y_stride),
                   gradients);
        if (IS_MAXIMUM) {
            load_integers(INDEX_SIZE, LANES_IN_PACKS, indices, OFFSET_OF(output, index_stride),
                          LANE_STEP(index_stride), winners);
        }
        const float share = IS_MAXIMUM ? 1 : share_in(shape, output);
        UNROLL
        for (int place = 0; place < SQUARE_POINTS; ++place) {
            const Point input = point_in_square(shape, square, place);
            const bool receives =
                is_new && (SQUARE_SIDE == 1 || holds(window_of(shape, output), input));
            const index_t own = receives ? index_of(shape, input, output) : -2;
            FOR_EACH_LANE(lane) {
                if (IS_MAXIMUM ? winners[lane] == own : receives)
                    sums[place][lane] += share * gradients[lane];
            }
        }
    }
    const Box image = {
        {{0}}, {{0, 0, 0, shape->axes[POOLING_HEIGHT].input, shape->axes[POOLING_WIDTH].input}}};
    UNROLL
    for (int place = 0; place < SQUARE_POINTS; ++place) {
        const Point input = point_in_square(shape, square, place);
        if (!holds(image, input)) continue;
        store_lanes(DATA_TYPE, LANES_IN_PACKS, dx, OFFSET_OF(input, x_stride), LANE_STEP(x_stride),
                    sums[place]);
    }
}

KERNEL(THREADS)
pool_forward(const Pooling shape, GLOBAL const void* x, GLOBAL void* y, GLOBAL void* indices) {
    const index_t thread = group_in_grid() * THREADS + local_id();
    if (thread < shape.thread_count) pool_window(&shape, point_of(&shape, thread), x, y, indices);
}

KERNEL(THREADS)
pool_backward(const Pooling shape, GLOBAL void* dx, GLOBAL const void* dy,
              GLOBAL const void* indices) {
    const index_t thread = group_in_grid() * THREADS + local_id();
    if (thread < shape.thread_count) {
        gather_gradient(&shape, point_of(&shape, thread), dx, dy, indices);
    }
}

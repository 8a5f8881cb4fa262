// Pooling and its gradient. A thread writes one position of LANES channels. Backward, a thread
// gathers from the windows that cover that position, so there are no atomics and nothing is cleared
// first.
//
// Defined by the solver, besides what windows.cl needs, if TUNED: VECTORISED (the lanes are
// neighbours in every tensor).
#include "kernels_cl/portable/pooling/windows.cl"

#define IS_VECTOR FIXED_OR(VECTORISED, false)
#define LANE_STEP(stride) (index_t) shape->axes[POOLING_CHANNELS].stride

#define WIDTH_OF(box) ((box).end.along[POOLING_WIDTH] - (box).begin.along[POOLING_WIDTH])

#define FOR_EACH_ROW_BLOCK(box, slice, row, start)                                                 \
    if (!is_empty(box))                                                                            \
        for (int slice = (box).begin.along[POOLING_DEPTH]; slice < (box).end.along[POOLING_DEPTH]; \
             ++slice)                                                                              \
    FOR_EACH_STEP(row, box, POOLING_HEIGHT) FOR_EACH_BLOCK(start, 0, WIDTH_OF(box))

#if REACH
#define FOR_EACH_COLUMN(column, box, start) FOR_EACH_STEP(column, box, POOLING_WIDTH)
#else
#define FOR_EACH_COLUMN(column, box, start) \
    for (int column = (int)(start); column < end_of_block(start, WIDTH_OF(box)); ++column)
#endif

FUNCTION Point first_point(const Pooling* shape, index_t thread) {
    return point_of(shape, thread, LANES);
}

FUNCTION bool pool(const Pooling* shape, Point output, float shrinkage, GLOBAL const void* x,
                   GLOBAL void* y, GLOBAL void* indices) {
    const Box window = window_of(shape, output);
    float results[LANES];
    index_t winners[LANES];
    FOR_EACH_LANE(lane) {
        results[lane] = IS_MAXIMUM ? -INFINITY : 0;
        winners[lane] = is_empty(window) ? -1 : index_of(shape, window.begin, output);
    }
    LongSum totals[LANES] = {{0}};
    FOR_EACH_ROW_BLOCK(window, slice, row, start) {
        FOR_EACH_COLUMN(column, window, start) {
            Point input;
            const bool is_inside = visit(window, slice, row, column, &input);
            const index_t index = index_of(shape, input, output);
            float values[LANES];
            load_lanes(DATA_TYPE, IS_VECTOR, x, OFFSET_OF(input, x_stride), LANE_STEP(x_stride),
                       values);
            FOR_EACH_LANE(lane) {
                if (IS_MAXIMUM && beats(values[lane], results[lane])) {
                    results[lane] = values[lane];
                    winners[lane] = index;
                }
                if (!IS_MAXIMUM && is_inside) results[lane] += shrinkage * values[lane];
            }
        }
        carry_block(LANES, results, totals);
    }
    if (!IS_MAXIMUM) {
        collect_totals(LANES, results, totals);
        const float weight = weight_in(shape, output) / shrinkage;
        FOR_EACH_LANE(lane) results[lane] *= weight;
    }
    store_lanes(DATA_TYPE, IS_VECTOR, y, OFFSET_OF(output, y_stride), LANE_STEP(y_stride), results);
    store_integers(INDEX_SIZE, IS_VECTOR, indices, OFFSET_OF(output, index_stride),
                   LANE_STEP(index_stride), winners);
    return needs_shrinking(shape, results);
}

// A thread takes all the columns that the same windows cover, too.
#define SQUARE_POINTS (SQUARE_SIDE * SQUARE_SIDE)

FUNCTION Point point_in_square(const Pooling* shape, Point square, int place) {
    square = in_square_along(shape, square, POOLING_HEIGHT, place / SQUARE_SIDE);
    return in_square_along(shape, square, POOLING_WIDTH, place % SQUARE_SIDE);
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
    LongSum totals[SQUARE_POINTS][LANES] = {{{0}}};
    FOR_EACH_ROW_BLOCK(cover, slice, row, start) {
        FOR_EACH_COLUMN(column, cover, start) {
            Point output;
            const bool is_new = visit(cover, slice, row, column, &output);
            float gradients[LANES];
            index_t winners[LANES];
            load_lanes(DATA_TYPE, IS_VECTOR, dy, OFFSET_OF(output, y_stride), LANE_STEP(y_stride),
                       gradients);
            if (IS_MAXIMUM) {
                load_integers(INDEX_SIZE, IS_VECTOR, indices, OFFSET_OF(output, index_stride),
                              LANE_STEP(index_stride), winners);
            }
            const float weight = IS_MAXIMUM ? 1 : weight_in(shape, output);
            UNROLL
            for (int place = 0; place < SQUARE_POINTS; ++place) {
                const Point input = point_in_square(shape, square, place);
                const bool receives =
                    is_new && (SQUARE_SIDE == 1 || holds(window_of(shape, output), input));
                const index_t own = receives ? index_of(shape, input, output) : -2;
                FOR_EACH_LANE(lane) {
                    const bool takes = IS_MAXIMUM ? winners[lane] == own : receives;
                    sums[place][lane] =
                        added_if(takes, sums[place][lane], weight * gradients[lane]);
                }
            }
        }
        UNROLL
        for (int place = 0; place < SQUARE_POINTS; ++place)
            carry_block(LANES, sums[place], totals[place]);
    }
    const Box image = {
        {{0}}, {{0, 0, 0, shape->axes[POOLING_HEIGHT].input, shape->axes[POOLING_WIDTH].input}}};
    UNROLL
    for (int place = 0; place < SQUARE_POINTS; ++place) {
        const Point input = point_in_square(shape, square, place);
        if (!holds(image, input)) continue;
        collect_totals(LANES, sums[place], totals[place]);
        store_lanes(DATA_TYPE, IS_VECTOR, dx, OFFSET_OF(input, x_stride), LANE_STEP(x_stride),
                    sums[place]);
    }
}

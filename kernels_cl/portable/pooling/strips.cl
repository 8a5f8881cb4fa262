// Pooling and its gradient for tensors whose rows are whole vectors. A thread writes a strip of
// LANES neighbours in a row, and reads whole vectors of the rows that it needs. Which of their
// elements meets which lane is known when the program is built.
//
// Defined by the solver, besides what windows.cl needs: WINDOW, STRIDE and PADDING, along the
// width.
#include "kernels_cl/portable/pooling/windows.cl"

#define ROUND_UP(number, multiple) (((number) + (multiple) - 1) / (multiple) * (multiple))

#define FOR_EACH_ROW(box, slice, row)                                                              \
    if ((box).end.along[POOLING_HEIGHT] > (box).begin.along[POOLING_HEIGHT])                       \
        for (int slice = (box).begin.along[POOLING_DEPTH]; slice < (box).end.along[POOLING_DEPTH]; \
             ++slice)                                                                              \
    FOR_EACH_STEP(row, box, POOLING_HEIGHT)

FUNCTION Point at_column(Point point, int column) {
    point.along[POOLING_WIDTH] = column;
    return point;
}

FUNCTION Point first_point(const Pooling* shape, index_t thread) {
    const Point point = point_of(shape, thread, 1);
    return at_column(point, point.along[POOLING_WIDTH] * LANES);
}

// As visit(), for the start of a row.
FUNCTION bool visit_row(Box box, int slice, int row, Point* point) {
    box.begin = at_column(box.begin, 0);
    box.end = at_column(box.end, 1);
    return visit(box, slice, row, 0, point);
}

// Forward, a thread reads from so many columns before its first window's stride starts.
#define INPUTS_BEFORE ROUND_UP(PADDING, LANES)
#define INPUTS (INPUTS_BEFORE - PADDING + (LANES - 1) * STRIDE + WINDOW)

// What lies outside the row changes neither a maximum nor a sum.
FUNCTION void load_inputs(const Pooling* shape, GLOBAL const void* x, Point row, int first,
                          float* inputs) {
    const int length = shape->axes[POOLING_WIDTH].input;
    UNROLL
    for (int start = 0; start < INPUTS; start += LANES) {
        const int column = clamp(first + start, 0, length - LANES);
        const Vector vector = load_vector(TYPE, LANES, x, OFFSET_OF(row, x_stride) + column);
        FOR_EACH_LANE(lane) {
            inputs[start + lane] = column == first + start ? real_lane(TYPE, &vector, lane)
                                   : IS_MAXIMUM            ? -INFINITY
                                                           : 0;
        }
    }
}

// The index that the strip's first output holds for the first column of its window in a row.
FUNCTION index_t first_index(const Pooling* shape, Point row, Point strip) {
    return index_of(shape, at_column(row, strip.along[POOLING_WIDTH] * STRIDE - PADDING), strip);
}

// Until the end, every lane's winner is indexed as if it were lane 0's.
FUNCTION bool pool(const Pooling* shape, Point strip, float shrinkage, GLOBAL const void* x,
                   GLOBAL void* y, GLOBAL void* indices) {
    const int column = strip.along[POOLING_WIDTH];
    const Box rows = window_of(shape, strip);
    float results[LANES];
    index_t winners[LANES];
    FOR_EACH_LANE(lane) {
        results[lane] = IS_MAXIMUM ? -INFINITY : 0;
        winners[lane] =
            first_index(shape, rows.begin, strip) + max(PADDING - (column + lane) * STRIDE, 0);
    }
    LongSum totals[LANES] = {{0}};
    FOR_EACH_ROW(rows, slice, step) {
        Point row;
        const bool is_new = visit_row(rows, slice, step, &row);
        const index_t index = first_index(shape, row, strip);
        float inputs[ROUND_UP(INPUTS, LANES)];
        load_inputs(shape, x, row, column * STRIDE - INPUTS_BEFORE, inputs);
        FOR_EACH_LANE(lane) {
            UNROLL
            for (int tap = 0; tap < WINDOW; ++tap) {
                const float value = inputs[INPUTS_BEFORE - PADDING + lane * STRIDE + tap];
                const bool wins = IS_MAXIMUM && beats(value, results[lane]);
                results[lane] = wins ? value : results[lane];
                winners[lane] = wins ? index + tap : winners[lane];
                if (!IS_MAXIMUM) results[lane] += is_new ? shrinkage * value : 0;
            }
        }
        carry_block(LANES, results, totals);
    }
    collect_totals(LANES, results, totals);
    FOR_EACH_LANE(lane) {
        if (!IS_MAXIMUM)
            results[lane] *= weight_in(shape, at_column(strip, column + lane)) / shrinkage;
        winners[lane] =
            is_empty(rows) ? -1 : winners[lane] + (shape->indexes_window ? 0 : lane * STRIDE);
    }
    store_lanes(TYPE, true, y, OFFSET_OF(strip, y_stride), 1, results);
    store_integers(INDEX_BYTES, true, indices, OFFSET_OF(strip, index_stride), 1, winners);
    return needs_shrinking(shape, results);
}

// Backward, a vector of outputs spans as many columns as a strip.
#define OUTPUT_LANES (LANES / STRIDE)
#define OUTPUTS_BEFORE ROUND_UP((WINDOW - 1 - PADDING) / STRIDE, OUTPUT_LANES)
#define OUTPUTS_FROM ((LANES - 1 + PADDING) / STRIDE + 1)

// An index so far from all others, and from the -1 of an empty window, that no lane meets it.
#define NO_INDEX (-4 * LANES)

typedef struct {
    Vector gradients;
    Vector winners;
    Point first;
    bool exists;
} Outputs;

FUNCTION Outputs load_outputs(const Pooling* shape, GLOBAL const void* dy,
                              GLOBAL const void* indices, Point first) {
    const int column = first.along[POOLING_WIDTH];
    const Point loaded =
        at_column(first, clamp(column, 0, shape->axes[POOLING_WIDTH].output - OUTPUT_LANES));
    Outputs outputs = {load_vector(TYPE, OUTPUT_LANES, dy, OFFSET_OF(loaded, y_stride)),
                       {{0}},
                       first,
                       loaded.along[POOLING_WIDTH] == column};
    if (IS_MAXIMUM) {
        outputs.winners = load_vector(carrier_of(INDEX_BYTES), OUTPUT_LANES, indices,
                                      OFFSET_OF(loaded, index_stride));
    }
    return outputs;
}

// Adds to a strip what it receives from a vector, whose first output is `start` on from the one
// where the strip starts.
FUNCTION void gather_vector(const Pooling* shape, Point strip, const Outputs* outputs, int start,
                            float* sums) {
    const bool receives =
        outputs->exists &&
        strip.along[POOLING_HEIGHT] < window_of(shape, outputs->first).end.along[POOLING_HEIGHT];
    const index_t own_index = receives ? index_of(shape, strip, outputs->first) : NO_INDEX;
    UNROLL
    for (int place = 0; place < OUTPUT_LANES; ++place) {
        const Point output = at_column(outputs->first, outputs->first.along[POOLING_WIDTH] + place);
        const float gradient = (IS_MAXIMUM ? 1 : weight_in(shape, output)) *
                               real_lane(TYPE, &outputs->gradients, place);
        const index_t winning_lane = unsigned_lane(INDEX_BYTES, &outputs->winners, place) -
                                     own_index + (shape->indexes_window ? place * STRIDE : 0);
        FOR_EACH_LANE(lane) {
            const int tap = lane + PADDING - (start + place) * STRIDE;
            if (tap < 0 || tap >= WINDOW) continue;
            sums[lane] =
                added_if(IS_MAXIMUM ? winning_lane == lane : receives, sums[lane], gradient);
        }
    }
}

FUNCTION void gather_gradient(const Pooling* shape, Point square, GLOBAL void* dx,
                              GLOBAL const void* dy, GLOBAL const void* indices) {
    const Box rows = cover_of(shape, in_square_along(shape, square, POOLING_HEIGHT, 0));
    float sums[SQUARE_SIDE][LANES] = {{0}};
    LongSum totals[SQUARE_SIDE][LANES] = {{{0}}};
    FOR_EACH_ROW(rows, slice, step) {
        Point row;
        const bool is_new = visit_row(rows, slice, step, &row);
        UNROLL
        for (int start = -OUTPUTS_BEFORE; start < OUTPUTS_FROM; start += OUTPUT_LANES) {
            Outputs outputs = load_outputs(
                shape, dy, indices, at_column(row, square.along[POOLING_WIDTH] / STRIDE + start));
            outputs.exists &= is_new;
            UNROLL
            for (int side = 0; side < SQUARE_SIDE; ++side) {
                gather_vector(shape, in_square_along(shape, square, POOLING_HEIGHT, side), &outputs,
                              start, sums[side]);
            }
        }
        UNROLL
        for (int side = 0; side < SQUARE_SIDE; ++side) carry_block(LANES, sums[side], totals[side]);
    }
    UNROLL
    for (int side = 0; side < SQUARE_SIDE; ++side) {
        const Point strip = in_square_along(shape, square, POOLING_HEIGHT, side);
        if ((uint)strip.along[POOLING_HEIGHT] >= (uint)shape->axes[POOLING_HEIGHT].input) continue;
        collect_totals(LANES, sums[side], totals[side]);
        store_lanes(TYPE, true, dx, OFFSET_OF(strip, x_stride), 1, sums[side]);
    }
}

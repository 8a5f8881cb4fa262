// Winograd's convolution, which needs 16 products for 4 outputs where the plain one needs 36.
//
// One kernel transforms the weights. The other does all the rest, so no transformed input or output
// ever reaches memory. Each thread transforms a patch into local memory, and then multiplies 8
// tiles by 16 filters for one point. At the end the points of a tile meet again in local memory.
// The transforms are kept in fp32 whatever the data's type.
//
// Defined by the solver: IN_PIECES (0 for a single 3x3 piece, whose padding is then found once).
#include "kernels_cl/common/correlation.cl"
#include "kernels_cl/common/plain_sum.cl"
#include "kernels_cl/portable/convolution/winograd.h"
#include "kernels_cl/portable/gemm/fma.cl"
#include "kernels_cl/portable/gemm/register_store.cl"

typedef float Accumulator;
#include "kernels_cl/common/promotion.cl"

typedef float Transformed;
#include "kernels_cl/common/winograd_transforms.cl"

// A step's weights, in the order in which they are staged.
#define STEP_WEIGHTS (STEP_DEPTH * POINTS * GROUP_FILTERS)

// A depth's channel, as `inner`, and the first tap of its piece.
FUNCTION Position piece_of(const Winograd* plan, int depth) {
    Position piece = {0, 0, depth, {0, 0, 0}};
#if IN_PIECES
    const Position digits = decompose(depth, &plan->depth);
    piece.inner = digits.outer;
    piece.spatial[0] = digits.spatial[0];
    UNROLL
    for (int axis = 1; axis < SPATIAL_AXES; ++axis) {
        int block = digits.spatial[axis];
        const int phase = divmod(&block, plan->strides[axis]);
        piece.spatial[axis] = phase + block * 3 * (int)plan->strides[axis].value;
    }
#endif
    return piece;
}

FUNCTION int weights_of_step(const Winograd* plan, int filter_tile, int step) {
    return (group_id(1) * (int)plan->filter_tiles.value + filter_tile) * plan->steps + step;
}

// A thread takes one filter at one depth. Taps and depths past the end become zeros.
KERNEL(WINOGRAD_THREADS)
transform_weights(const Correlation shape, const Winograd plan, BUFFER(const void, weights),
                  BUFFER(float, transformed)) {
    GLOBAL float* transformed = START_OF(transformed);
    int step = group_id(0);
    const int filter_tile = divmod(&step, plan.filter_tiles);
    const int column = group_id(2) * TRANSFORM_FILTERS + local_id() / STEP_DEPTH;
    const int line = local_id() % STEP_DEPTH;
    const int depth = step * STEP_DEPTH + line;
    Position piece = piece_of(&plan, depth);
    piece.group = group_id(1);
    piece.outer = min(filter_tile * GROUP_FILTERS + column, shape.filters - 1);

    float square[POINTS] = {0};
    UNROLL
    for (int tap = 0; tap < 9; ++tap) {
        Position at = piece;
        at.spatial[1] += tap / 3 * shape.axes[1].stride;
        at.spatial[2] += tap % 3 * shape.axes[2].stride;
        if (depth < plan.depth.count && at.spatial[1] < shape.axes[1].taps &&
            at.spatial[2] < shape.axes[2].taps) {
            square[tap / 3 * SIDE + tap % 3] =
                load_element(ELEMENT_TYPE, START_OF(weights), offset_in(&shape.weights, at));
        }
    }
    TRANSFORM(transform_filter_line, square);
    GLOBAL float* to = transformed + weights_of_step(&plan, filter_tile, step) * STEP_WEIGHTS;
    UNROLL
    for (int point = 0; point < POINTS; ++point) {
        to[(point * STEP_DEPTH + line) * GROUP_FILTERS + column] = square[point];
    }
}

// The sums leave through local memory a few filters at a time.
#define PART_FILTERS 16
#define PART_TURNS (PART_FILTERS / STEP_DEPTH)
#define PARTS (GROUP_FILTERS / PART_FILTERS)

typedef union __attribute__((aligned(16))) {
    struct {
        float patches[POINTS][STEP_DEPTH][GROUP_TILES];
        float weights[POINTS][STEP_DEPTH][GROUP_FILTERS];
    } step;
    float sums[POINTS][PART_FILTERS][GROUP_TILES + 4];  // Padded against bank conflicts.
} WinogradMemory;

// Where a tile is in a line of `patches`. With no room for padding, each line has its own order.
FUNCTION int place_in_line(int line, int tile) {
    return tile ^ line * 4;
}

// Whether a line of a patch is in the input, and meets a tap of the piece.
FUNCTION bool line_is_read(Axis axis, int first, int first_tap, int line) {
    const bool meets_tap = !IN_PIECES || first_tap + (line - 1) * axis.stride < axis.taps;
    return meets_tap && is_within(first + line * axis.stride, axis.input);
}

LARGE_FUNCTION void load_patch(Bits* square, const Correlation* shape, const Winograd* plan,
                               GLOBAL const void* input, Position tile, int depth) {
    const Axis* axes = shape->axes;
    const Position piece = piece_of(plan, depth);
    Position at = tile;
    // With a single piece, a depth past the end repeats the last, and meets weights of zero.
    at.inner = IN_PIECES ? piece.inner : min(piece.inner, shape->channels - 1);
    UNROLL
    for (int axis = 0; axis < SPATIAL_AXES; ++axis) {
        at.spatial[axis] = tile.spatial[axis] * axes[axis].stride - axes[axis].padding +
                           piece.spatial[axis] * axes[axis].dilation;
    }
    const bool exists =
        (!IN_PIECES || depth < plan->depth.count) && is_within(at.spatial[0], axes[0].input);
    const index_t first = offset_in(&shape->input, at);
    const index_t down = axes[1].stride * (index_t)shape->input.spatial[1];
    const index_t across = axes[2].stride * (index_t)shape->input.spatial[2];
    UNROLL
    for (int point = 0; point < POINTS; ++point) {
        const int row = point / SIDE;
        const int column = point % SIDE;
        const bool is_read = exists & line_is_read(axes[1], at.spatial[1], piece.spatial[1], row) &
                             line_is_read(axes[2], at.spatial[2], piece.spatial[2], column);
        square[point] =
            is_read ? load_bits(ELEMENT_TYPE, input, first + row * down + column * across, 1)
                    : no_bits();
    }
}

// A thread's tile and line: of the depth when it loads, and of a part's filters when it stores.
typedef struct {
    int tile;
    int line;
} Duty;

FUNCTION Duty duty_of(const Winograd* plan, int thread) {
    const Duty duty = {plan->channels_are_neighbours ? thread / STEP_DEPTH : thread % GROUP_TILES,
                       plan->channels_are_neighbours ? thread % STEP_DEPTH : thread / GROUP_TILES};
    return duty;
}

#define WEIGHT_RUNS (STEP_WEIGHTS / 4 / WINOGRAD_THREADS)

// A thread's share of a step, held in registers while the step before is multiplied.
typedef struct {
    Bits patch[POINTS];
    float4 weights[WEIGHT_RUNS];
} Fetched;

FUNCTION void fetch_weights(Fetched* fetched, GLOBAL const float* weights, int thread) {
    UNROLL
    for (int i = 0; i < WEIGHT_RUNS; ++i) {
        fetched->weights[i] = ((GLOBAL const float4*)weights + thread)[i * WINOGRAD_THREADS];
    }
}

FUNCTION void stage_step(LOCAL WinogradMemory* memory, const Fetched* fetched, Duty duty,
                         int thread) {
    UNROLL
    for (int i = 0; i < WEIGHT_RUNS; ++i) {
        ((LOCAL float4*)memory->step.weights + thread)[i * WINOGRAD_THREADS] = fetched->weights[i];
    }
    float square[POINTS];
    UNROLL
    for (int point = 0; point < POINTS; ++point)
        square[point] = unpack(ELEMENT_TYPE, fetched->patch[point], 0);
    TRANSFORM(transform_input_line, square);
    UNROLL
    for (int point = 0; point < POINTS; ++point) {
        memory->step.patches[point][duty.line][place_in_line(duty.line, duty.tile)] = square[point];
    }
}

// A thread multiplies runs of 4 tiles by runs of 4 filters, which lie 16 apart, for one point.
#define BLOCK_TILES (GROUP_TILES / 4)
#define BLOCK_FILTERS (GROUP_FILTERS / 4)

typedef struct {
    int point;
    int tile;
    int filter;
} Seat;

FUNCTION Seat seat_of(int thread) {
    const Seat seat = {thread / 16, odd_bits(thread % 16) * 4, even_bits(thread % 16) * 4};
    return seat;
}

typedef struct {
    float values[BLOCK_FILTERS][BLOCK_TILES];
} Accumulators;

FUNCTION void multiply_step(Accumulators* sums, LOCAL const WinogradMemory* memory, Seat seat) {
    UNROLL
    for (int line = 0; line < STEP_DEPTH; ++line) {
        float patches[BLOCK_TILES];
        float weights[BLOCK_FILTERS];
        UNROLL
        for (int i = 0; i < BLOCK_TILES; i += 4) {
            const int place = place_in_line(line, seat.tile + i * 4);
            read_four(patches + i, &memory->step.patches[seat.point][line][place]);
        }
        UNROLL
        for (int i = 0; i < BLOCK_FILTERS; i += 4) {
            read_four(weights + i, &memory->step.weights[seat.point][line][seat.filter + i * 4]);
        }
        UNROLL
        for (int i = 0; i < BLOCK_FILTERS * BLOCK_TILES; i += 2) {
            add_to_pair(&sums->values[i / BLOCK_TILES][i % BLOCK_TILES], weights[i / BLOCK_TILES],
                        &patches[i % BLOCK_TILES]);
        }
    }
}

// Puts the first four filters, and moves the others up. Picking them by the part's number would
// index the sums at run time, which takes them out of registers.
FUNCTION void put_next_part(LOCAL WinogradMemory* memory, Accumulators* sums, Seat seat) {
    UNROLL
    for (int filter = 0; filter < 4; ++filter) {
        UNROLL
        for (int i = 0; i < BLOCK_TILES; i += 4) {
            const float* run = &sums->values[filter][i];
            *(LOCAL float4*)&memory->sums[seat.point][seat.filter + filter][seat.tile + i * 4] =
                make_float4(run[0], run[1], run[2], run[3]);
        }
    }
    UNROLL
    for (int filter = 4; filter < BLOCK_FILTERS; ++filter) {
        UNROLL
        for (int i = 0; i < BLOCK_TILES; ++i) sums->values[filter - 4][i] = sums->values[filter][i];
    }
}

// Says false if the tile is left for recompute_tile(shape, ).
LARGE_FUNCTION bool store_tile(const Correlation* shape, const Epilogue* epilogue, Position at,
                               float* square) {
    const float squares = sum_of_squares(square);
    TRANSFORM(transform_output_line, square);
    const bool is_sound = squares < limit_of_squares(square);
    const ScaleBias scales = scale_bias_of(epilogue, at.group, at.inner);
    const index_t first = offset_in(&shape->epilogue.output, at);
    UNROLL
    for (int i = 0; i < 4; ++i) {
        const Position step = {0, 0, 0, {0, i / 2, i % 2}};
        if (has_output(shape, at, step) & is_sound) {
            store_folded(epilogue, first + step_in(&shape->epilogue.output, step),
                         &square[i / 2 * SIDE + i % 2], &scales);
        }
    }
    return is_sound;
}

// `corner` is that of the thread's tile, at the part's first filter. Gives a bit for each of the
// thread's filters, which is set if it was left for recompute_tile(shape, ).
FUNCTION uint store_part(const Correlation* shape, LOCAL const WinogradMemory* memory,
                         const Epilogue* epilogue, Position corner, Duty duty) {
    uint left = 0;
    UNROLL
    for (int turn = 0; turn < PART_TURNS; ++turn) {
        const int column = duty.line + turn * STEP_DEPTH;
        float square[POINTS];
        UNROLL
        for (int point = 0; point < POINTS; ++point) {
            square[point] = memory->sums[point][column][duty.tile];
        }
        Position at = corner;
        at.inner += column;
        if (at.inner < shape->filters)
            left |= (uint)!store_tile(shape, epilogue, at, square) << turn;
    }
    return left;
}

// `filters` has a bit for every STEP_DEPTH-th filter from the corner's on.
LARGE_FUNCTION void recompute_tile(const Correlation* shape, const Epilogue* epilogue,
                                   const PlainOperands* operands, Position corner, uint filters) {
    NO_UNROLL
    for (int i = 0; i < 4; ++i) {
        const Position step = {0, 0, 0, {0, i / 2, i % 2}};
        if (!has_output(shape, corner, step)) continue;
        Position at = moved_in_tile(corner, step);
        const bool reads_nan = window_holds_nan(operands, at);
        NO_UNROLL
        for (uint left = filters; left != 0; left >>= 1, at.inner += STEP_DEPTH) {
            if ((left & 1) == 0) continue;
            const float sum = reads_nan ? NAN : plain_sum(operands, at);
            const ScaleBias scales = load_scale_bias(epilogue, at.group, at.inner);
            store_folded(epilogue, offset_in(&epilogue->layout->output, at), &sum, &scales);
        }
    }
}

KERNEL(WINOGRAD_THREADS)
convolve_winograd(const Correlation shape, const Winograd plan, BUFFER(const void, input),
                  BUFFER(const void, plain_weights), BUFFER(const float, transformed),
                  EPILOGUE_PARAMETERS) {
    GLOBAL const void* input = START_OF(input);
    GLOBAL const float* transformed = START_OF(transformed);
    LOCAL_STORAGE WinogradMemory memory;
    int tile_block = group_id(0);
    const int filter_tile = divmod(&tile_block, plan.filter_tiles);
    const int thread = local_id();
    const Duty duty = duty_of(&plan, thread);
    const int tile = tile_block * GROUP_TILES + duty.tile;
    Position corner = corner_of_tile(&plan.tiles, group_id(1), tile);

    GLOBAL const float* weights =
        transformed + weights_of_step(&plan, filter_tile, 0) * STEP_WEIGHTS;
    Fetched fetched;
    load_patch(fetched.patch, &shape, &plan, input, corner, duty.line);
    fetch_weights(&fetched, weights, thread);

    Accumulators sums = {{{0}}};
    PROMOTER(promoter, sums);
    int step = 0;
    NO_UNROLL
    do {
        stage_step(&memory, &fetched, duty, thread);
        group_barrier();
        promote_before(&promoter, STEP_DEPTH);
        // The last turn fetches its own step again, which costs less than a branch.
        const int next = min(step + 1, plan.steps - 1);
        load_patch(fetched.patch, &shape, &plan, input, corner, next * STEP_DEPTH + duty.line);
        fetch_weights(&fetched, weights + next * STEP_WEIGHTS, thread);
        multiply_step(&sums, &memory, seat_of(thread));
        group_barrier();
    } while (++step < plan.steps);
    restore_totals(&promoter);

    const Epilogue epilogue = EPILOGUE_OF(&shape.epilogue);
    uint left = 0;
    NO_UNROLL
    for (int part = 0; part < PARTS; ++part) {
        put_next_part(&memory, &sums, seat_of(thread));
        group_barrier();
        corner.inner = filter_tile * GROUP_FILTERS + part * PART_FILTERS;
        if (tile < plan.tiles.count)
            left |= store_part(&shape, &memory, &epilogue, corner, duty) << part * PART_TURNS;
        group_barrier();
    }
    const PlainOperands operands = {&shape, ELEMENT_TYPE, input, START_OF(plain_weights)};
    corner.inner = filter_tile * GROUP_FILTERS + duty.line;
    if (left != 0) recompute_tile(&shape, &epilogue, &operands, corner, left);
}

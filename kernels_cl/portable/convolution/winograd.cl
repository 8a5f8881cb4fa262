// Winograd's convolution, which needs 16 multiplications for 4 outputs where the plain one needs
// 36.
//
// One kernel transforms the weights. The other does all the rest, so no transformed input or output
// ever reaches memory. Each thread transforms a patch into local memory, and then multiplies 8
// tiles by 16 filters for one point. At the end the points of a tile meet again in local memory.
// The transforms are kept in fp32 whatever the data's type.
//
// Defined by the solver: HAS_SUBFILTERS (0 for a plain 3x3 filter, whose padding is then found
// once).
#include "kernels_cl/common/plain_sum.cl"
#include "kernels_cl/portable/convolution/winograd.h"
#include "kernels_cl/portable/gemm/fma.cl"
#include "kernels_cl/portable/gemm/register_store.cl"

typedef float Accumulator;
#include "kernels_cl/common/promotion.cl"

typedef float Transformed;
#include "kernels_cl/common/winograd_transforms.cl"

// A step's weights, in the order in which they are staged.
#define STEP_WEIGHTS (STEP_K * POINTS * GROUP_FILTERS)

// The channel of a k, as `inner`, and the first tap of its subfilter.
FUNCTION Position subfilter_of(const Winograd* plan, int k) {
    Position subfilter = {0, 0, k, {0, 0, 0}};
#if HAS_SUBFILTERS
    const Position coord = decompose(k, &plan->k);
    subfilter.inner = coord.outer;
    subfilter.spatial[0] = coord.spatial[0];
    UNROLL
    for (int axis = 1; axis < SPATIAL_AXES; ++axis) {
        int block = coord.spatial[axis];
        const int phase = divmod(&block, plan->strides[axis]);
        subfilter.spatial[axis] = phase + block * 3 * (int)plan->strides[axis].value;
    }
#endif
    return subfilter;
}

FUNCTION int weights_of_step(const Winograd* plan, int filter_tile, int step) {
    return (group_id(1) * (int)plan->filter_tiles.value + filter_tile) * plan->steps + step;
}

// A thread takes one filter at one k. Taps and ks past the end become zeros.
KERNEL(WINOGRAD_THREADS)
transform_weights(const Correlation shape, const Winograd plan, BUFFER(const void, weights),
                  BUFFER(float, transformed)) {
    GLOBAL float* transformed = START_OF(transformed);
    int step = group_id(0);
    const int filter_tile = divmod(&step, plan.filter_tiles);
    const int column = group_id(2) * TRANSFORM_FILTERS + local_id() / STEP_K;
    const int step_k = local_id() % STEP_K;
    const int k = step * STEP_K + step_k;
    Position subfilter = subfilter_of(&plan, k);
    subfilter.group = group_id(1);
    subfilter.outer = min(filter_tile * GROUP_FILTERS + column, shape.filters - 1);

    float square[POINTS] = {0};
    UNROLL
    for (int tap = 0; tap < 9; ++tap) {
        Position at = subfilter;
        at.spatial[1] += tap / 3 * shape.axes[1].stride;
        at.spatial[2] += tap % 3 * shape.axes[2].stride;
        if (k < plan.k.count && at.spatial[1] < shape.axes[1].taps &&
            at.spatial[2] < shape.axes[2].taps) {
            square[tap / 3 * SIDE + tap % 3] =
                load_element(ELEMENT_TYPE, START_OF(weights), offset_in(&shape.weights, at));
        }
    }
    TRANSFORM(transform_filter_1d, square);
    GLOBAL float* to = transformed + weights_of_step(&plan, filter_tile, step) * STEP_WEIGHTS;
    UNROLL
    for (int point = 0; point < POINTS; ++point) {
        to[(point * STEP_K + step_k) * GROUP_FILTERS + column] = square[point];
    }
}

// The accumulators leave through local memory a few filters at a time.
#define PART_FILTERS 16
#define PART_TURNS (PART_FILTERS / STEP_K)
#define PARTS (GROUP_FILTERS / PART_FILTERS)

typedef union __attribute__((aligned(16))) {
    struct {
        float patches[POINTS][STEP_K][GROUP_TILES];
        float weights[POINTS][STEP_K][GROUP_FILTERS];
    } step;
    float results[POINTS][PART_FILTERS][GROUP_TILES + 4];  // Padded against bank conflicts.
} WinogradMemory;

// Where a tile is in `patches`, which has no room for padding and so is swizzled by k.
FUNCTION int swizzled(int step_k, int tile) {
    return tile ^ step_k * 4;
}

// Whether a row or a column of a patch is in the input, and meets a tap of the subfilter.
FUNCTION bool is_read_along(Axis axis, int first, int first_tap, int index) {
    const bool meets_tap = !HAS_SUBFILTERS || first_tap + (index - 1) * axis.stride < axis.taps;
    return meets_tap && is_within(first + index * axis.stride, axis.input);
}

LARGE_FUNCTION void load_patch(Bits* square, const Correlation* shape, const Winograd* plan,
                               GLOBAL const void* input, Position tile, int k) {
    const Axis* axes = shape->axes;
    const Position subfilter = subfilter_of(plan, k);
    Position at = tile;
    // With a plain 3x3 filter, a k past the end repeats the last, and meets weights of zero.
    at.inner = HAS_SUBFILTERS ? subfilter.inner : min(subfilter.inner, shape->channels - 1);
    FOR_EACH_SPATIAL_AXIS(axis) {
        at.spatial[axis] = coordinate_of(axes[axis], tile.spatial[axis], subfilter.spatial[axis]);
    }
    const bool exists =
        (!HAS_SUBFILTERS || k < plan->k.count) && is_within(at.spatial[0], axes[0].input);
    const index_t first = offset_in(&shape->input, at);
    const index_t down = axes[1].stride * (index_t)shape->input.spatial[1];
    const index_t across = axes[2].stride * (index_t)shape->input.spatial[2];
    UNROLL
    for (int point = 0; point < POINTS; ++point) {
        const int row = point / SIDE;
        const int column = point % SIDE;
        const bool is_read = exists &
                             is_read_along(axes[1], at.spatial[1], subfilter.spatial[1], row) &
                             is_read_along(axes[2], at.spatial[2], subfilter.spatial[2], column);
        square[point] =
            is_read ? load_bits(ELEMENT_TYPE, input, first + row * down + column * across, 1)
                    : no_bits();
    }
}

// The tile that a thread transforms, and its k. In the store, `step_k` counts filters instead.
typedef struct {
    int tile;
    int step_k;
} TransformCoord;

FUNCTION TransformCoord transform_coord(const Winograd* plan, int thread) {
    const TransformCoord mine = {
        plan->channels_are_neighbours ? thread / STEP_K : thread % GROUP_TILES,
        plan->channels_are_neighbours ? thread % STEP_K : thread / GROUP_TILES};
    return mine;
}

#define WEIGHT_VECTORS (STEP_WEIGHTS / 4 / WINOGRAD_THREADS)

// A thread's part of a step, prefetched into registers while the step before is multiplied.
typedef struct {
    Bits patch[POINTS];
    float4 weights[WEIGHT_VECTORS];
} Fetched;

FUNCTION void fetch_weights(Fetched* fetched, GLOBAL const float* weights, int thread) {
    UNROLL
    for (int i = 0; i < WEIGHT_VECTORS; ++i) {
        fetched->weights[i] = ((GLOBAL const float4*)weights + thread)[i * WINOGRAD_THREADS];
    }
}

FUNCTION void stage_step(LOCAL WinogradMemory* memory, const Fetched* fetched, TransformCoord mine,
                         int thread) {
    UNROLL
    for (int i = 0; i < WEIGHT_VECTORS; ++i) {
        ((LOCAL float4*)memory->step.weights + thread)[i * WINOGRAD_THREADS] = fetched->weights[i];
    }
    float square[POINTS];
    UNROLL
    for (int point = 0; point < POINTS; ++point)
        square[point] = unpack(ELEMENT_TYPE, fetched->patch[point], 0);
    TRANSFORM(transform_input_1d, square);
    UNROLL
    for (int point = 0; point < POINTS; ++point) {
        memory->step.patches[point][mine.step_k][swizzled(mine.step_k, mine.tile)] = square[point];
    }
}

// A thread multiplies vectors of 4 tiles by vectors of 4 filters, which lie 16 apart, for one
// point.
#define BLOCK_TILES (GROUP_TILES / 4)
#define BLOCK_FILTERS (GROUP_FILTERS / 4)

typedef struct {
    int point;
    int tile;
    int filter;
} ThreadCoord;

FUNCTION ThreadCoord thread_coord(int thread) {
    const ThreadCoord own = {thread / 16, odd_bits(thread % 16) * 4, even_bits(thread % 16) * 4};
    return own;
}

typedef struct {
    float values[BLOCK_FILTERS][BLOCK_TILES];
} Accumulators;

FUNCTION void multiply_step(Accumulators* acc, LOCAL const WinogradMemory* memory,
                            ThreadCoord own) {
    UNROLL
    for (int step_k = 0; step_k < STEP_K; ++step_k) {
        float patches[BLOCK_TILES];
        float weights[BLOCK_FILTERS];
        UNROLL
        for (int i = 0; i < BLOCK_TILES; i += 4) {
            const int place = swizzled(step_k, own.tile + i * 4);
            read_four(patches + i, &memory->step.patches[own.point][step_k][place]);
        }
        UNROLL
        for (int i = 0; i < BLOCK_FILTERS; i += 4) {
            read_four(weights + i, &memory->step.weights[own.point][step_k][own.filter + i * 4]);
        }
        UNROLL
        for (int i = 0; i < BLOCK_FILTERS * BLOCK_TILES; i += 2) {
            add_to_pair(&acc->values[i / BLOCK_TILES][i % BLOCK_TILES], weights[i / BLOCK_TILES],
                        &patches[i % BLOCK_TILES]);
        }
    }
}

// Stages the first four filters, and moves the others up. Picking them by the part's number would
// index the accumulators at run time, which takes them out of registers.
FUNCTION void stage_next_part(LOCAL WinogradMemory* memory, Accumulators* acc, ThreadCoord own) {
    UNROLL
    for (int filter = 0; filter < 4; ++filter) {
        UNROLL
        for (int i = 0; i < BLOCK_TILES; i += 4) {
            const float* vector = &acc->values[filter][i];
            *(LOCAL float4*)&memory->results[own.point][own.filter + filter][own.tile + i * 4] =
                make_float4(vector[0], vector[1], vector[2], vector[3]);
        }
    }
    UNROLL
    for (int filter = 4; filter < BLOCK_FILTERS; ++filter) {
        UNROLL
        for (int i = 0; i < BLOCK_TILES; ++i) acc->values[filter - 4][i] = acc->values[filter][i];
    }
}

// Returns false if the tile is left for recompute_tile().
LARGE_FUNCTION bool store_tile(const Correlation* shape, const Epilogue* epilogue, Position at,
                               float* square) {
    const float squares = sum_of_squares(square);
    TRANSFORM(transform_output_1d, square);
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
// thread's filters, which is set if it was left for recompute_tile().
FUNCTION uint store_part(const Correlation* shape, LOCAL const WinogradMemory* memory,
                         const Epilogue* epilogue, Position corner, TransformCoord mine) {
    uint left = 0;
    UNROLL
    for (int turn = 0; turn < PART_TURNS; ++turn) {
        const int column = mine.step_k + turn * STEP_K;
        float square[POINTS];
        UNROLL
        for (int point = 0; point < POINTS; ++point) {
            square[point] = memory->results[point][column][mine.tile];
        }
        Position at = corner;
        at.inner += column;
        if (at.inner < shape->filters)
            left |= (uint)!store_tile(shape, epilogue, at, square) << turn;
    }
    return left;
}

// `filters` has a bit for every STEP_K-th filter from the corner's on.
LARGE_FUNCTION void recompute_tile(const Correlation* shape, const Epilogue* epilogue,
                                   const PlainOperands* operands, Position corner, uint filters) {
    NO_UNROLL
    for (int i = 0; i < 4; ++i) {
        const Position step = {0, 0, 0, {0, i / 2, i % 2}};
        if (!has_output(shape, corner, step)) continue;
        Position at = moved_in_tile(corner, step);
        const bool reads_nan = window_holds_nan(operands, at);
        NO_UNROLL
        for (uint left = filters; left != 0; left >>= 1, at.inner += STEP_K) {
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
    const TransformCoord mine = transform_coord(&plan, thread);
    const int tile = tile_block * GROUP_TILES + mine.tile;
    Position corner = corner_of_tile(&plan.tiles, group_id(1), tile);

    GLOBAL const float* weights =
        transformed + weights_of_step(&plan, filter_tile, 0) * STEP_WEIGHTS;
    Fetched fetched;
    load_patch(fetched.patch, &shape, &plan, input, corner, mine.step_k);
    fetch_weights(&fetched, weights, thread);

    Accumulators acc = {{{0}}};
    PROMOTER(promoter, acc);
    int step = 0;
    NO_UNROLL
    do {
        stage_step(&memory, &fetched, mine, thread);
        group_barrier();
        promote_before(&promoter, STEP_K);
        // The last turn fetches its own step again, which costs less than a branch.
        const int next = min(step + 1, plan.steps - 1);
        load_patch(fetched.patch, &shape, &plan, input, corner, next * STEP_K + mine.step_k);
        fetch_weights(&fetched, weights + next * STEP_WEIGHTS, thread);
        multiply_step(&acc, &memory, thread_coord(thread));
        group_barrier();
    } while (++step < plan.steps);
    restore_totals(&promoter);

    const Epilogue epilogue = EPILOGUE_OF(&shape.epilogue);
    uint left = 0;
    NO_UNROLL
    for (int part = 0; part < PARTS; ++part) {
        stage_next_part(&memory, &acc, thread_coord(thread));
        group_barrier();
        corner.inner = filter_tile * GROUP_FILTERS + part * PART_FILTERS;
        if (tile < plan.tiles.count)
            left |= store_part(&shape, &memory, &epilogue, corner, mine) << part * PART_TURNS;
        group_barrier();
    }
    const PlainOperands operands = {&shape, ELEMENT_TYPE, input, START_OF(plain_weights)};
    corner.inner = filter_tile * GROUP_FILTERS + mine.step_k;
    if (left != 0) recompute_tile(&shape, &epilogue, &operands, corner, left);
}

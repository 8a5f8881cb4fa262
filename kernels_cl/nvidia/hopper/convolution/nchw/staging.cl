// A warpgroup's accumulators pass through local memory, a round of filters at a time, so that a
// wave writes long runs of one plane, and so that the epilogue's code exists once.
//
// In the data gradient of a strided convolution, a position stands for a square of outputs. Each
// filter then has a column of the MMA for each of those, the last first, so that whole rows are
// written together. Along an axis where only the first output meets a tap, the others have none.
//
// Defined by the solver: ROW_SPACING and COLUMN_SPACING, the sides of that square; ROW_PHASES and
// COLUMN_PHASES, how many outputs along each have a column; and what register_store.cl needs.
#pragma once

#include "kernels_cl/common/correlation.cl"
#include "kernels_cl/nvidia/hopper/convolution/nchw/windows.cl"
#include "kernels_cl/portable/gemm/register_store.cl"

#define PHASES (ROW_PHASES * COLUMN_PHASES)
#define TILE_FILTERS (WGMMA_N / PHASES)
#define ROUND_COLUMNS (STAGED_ACCUMULATORS / WARPGROUP_POSITIONS)
#define ROUND_FILTERS (ROUND_COLUMNS / PHASES)
#define STAGED_ROW_BYTES (4 * (WARPGROUP_POSITIONS + STAGING_PADDING))

// How the threads share the runs of one filter's outputs, and the filters.
#define RUNS (WARPGROUP_POSITIONS * ROW_SPACING * COLUMN_SPACING / OUTPUT_WIDTH)
#define THREADS_ALONG (RUNS < WARPGROUP_THREADS ? RUNS : WARPGROUP_THREADS)
#define THREADS_ACROSS (WARPGROUP_THREADS / THREADS_ALONG)
#define OWN_RUNS (RUNS / THREADS_ALONG)
#define SCALES_PER_THREAD ((TILE_FILTERS + WARPGROUP_THREADS - 1) / WARPGROUP_THREADS)

#define HAS_SCALES ((EPILOGUE_STEPS & (STEP_BIAS | STEP_NORMALIZE)) != 0)

// Each thread fetches the scales of a few of the tile's filters, for all to use.
typedef struct {
    ScaleBias of[SCALES_PER_THREAD];
} FetchedScales;

FUNCTION int thread_in_warpgroup() {
    return local_id() % WARPGROUP_THREADS;
}

FUNCTION FetchedScales fetch_scales(const Correlation* shape, const Epilogue* epilogue,
                                    int first_filter) {
    FetchedScales scales;
    UNROLL
    for (int i = 0; i < SCALES_PER_THREAD; ++i) {
        const int filter = first_filter + i * WARPGROUP_THREADS + thread_in_warpgroup();
        scales.of[i] = scale_bias_of(epilogue, 0, min(filter, shape->filters - 1));
    }
    return scales;
}

FUNCTION uint scales_address(uint staging, int filter) {
    return staging + ROUND_COLUMNS * STAGED_ROW_BYTES + filter * STAGED_SCALE_BYTES;
}

FUNCTION void stage_scales(uint staging, const FetchedScales* scales) {
    UNROLL
    for (int i = 0; i < SCALES_PER_THREAD; ++i) {
        const int filter = i * WARPGROUP_THREADS + thread_in_warpgroup();
        const ScaleBias own = scales->of[i];
        const uint words[4] = {as_uint(own.scale), as_uint(own.bias), as_uint(own.gain), 0};
        if (filter < TILE_FILTERS) store_local_vector(scales_address(staging, filter), words);
    }
}

FUNCTION void stage_round(uint staging, const Spans* spans, const Accumulators* acc,
                          int first_column) {
    UNROLL
    for (int block = 0; block < ROW_BLOCKS; ++block) {
        UNROLL
        for (int i = 0; i < ROUND_COLUMNS / 4; ++i) {
            const int column = i / 2 * 8 + own_column() + i % 2;
            const uint row = staging + column * STAGED_ROW_BYTES + 4 * block * BLOCK_POSITIONS;
            const float* own = &acc[block].values[first_column / 2 + i / 2 * 4 + i % 2];
            if (GATHERS_PAIRS) {
                // The two need neighbouring registers. Without the additions, the assembler gives
                // them those for good, and moves all the accumulators before and after every step.
                store_local_words(row + 4 * own_position(spans, 0), as_uint(own[0] + 0.0f),
                                  as_uint(own[2] + 0.0f));
            } else {
                store_local_word(row + 4 * own_position(spans, 0), as_uint(own[0]));
                store_local_word(row + 4 * own_position(spans, 1), as_uint(own[2]));
            }
        }
    }
}

typedef struct {
    uint row;        // Within the squares.
    uint column;     // Of its first output, counted through all of the warpgroup's squares.
    Position first;  // That output, in the tile's first filter.
    bool is_inside;
} OwnRun;

// `first_position` is the warpgroup's.
FUNCTION OwnRun own_run(const Correlation* shape, const NchwTiling* tiling, int first_position,
                        int first_filter, int which) {
    const uint number = which * THREADS_ALONG + thread_in_warpgroup() % THREADS_ALONG;
    OwnRun run = {number % ROW_SPACING, number / ROW_SPACING * OUTPUT_WIDTH};
    Position at = decompose(first_position + run.column / COLUMN_SPACING, &tiling->positions);
    at.inner = first_filter;
    at.spatial[1] = at.spatial[1] * ROW_SPACING + run.row;
    at.spatial[2] = at.spatial[2] * COLUMN_SPACING + run.column % COLUMN_SPACING;
    run.first = at;
    run.is_inside = at.outer < shape->images && at.spatial[1] < shape->axes[1].output &&
                    at.spatial[2] < shape->axes[2].output;
    return run;
}

// `rows` are the staged ones of one filter.
FUNCTION void load_staged_run(uint* acc, uint rows, OwnRun run) {
    if (OUTPUT_WIDTH == 4 && ROW_SPACING * COLUMN_SPACING == 1) {
        load_local_vector(acc, rows + 4 * run.column);
        return;
    }
    UNROLL
    for (int i = 0; i < OUTPUT_WIDTH; ++i) {
        const uint across = (run.column + i) % COLUMN_SPACING;
        const uint phase = PHASES - 1 - (run.row * COLUMN_PHASES + across);
        const uint position = (run.column + i) / COLUMN_SPACING;
        acc[i] = 0;
        if (run.row < ROW_PHASES && across < COLUMN_PHASES) {
            acc[i] = load_local_word(rows + phase * STAGED_ROW_BYTES + 4 * position);
        }
    }
}

FUNCTION ScaleBias staged_scales(const Epilogue* epilogue, uint staging, int filter) {
    if (!HAS_SCALES) return scale_bias_of(epilogue, 0, 0);
    uint words[4];
    load_local_vector(words, scales_address(staging, filter));
    const ScaleBias scales = {as_float(words[0]), as_float(words[1]), as_float(words[2])};
    return scales;
}

FUNCTION void store_staged_run(const Epilogue* epilogue, const uint* words, ScaleBias scales,
                               int offset) {
    float acc[OUTPUT_WIDTH];
    ScaleBias each[OUTPUT_WIDTH];
    UNROLL
    for (int i = 0; i < OUTPUT_WIDTH; ++i) {
        acc[i] = as_float(words[i]);
        each[i] = scales;
    }
    store_folded(epilogue, offset, acc, each);
}

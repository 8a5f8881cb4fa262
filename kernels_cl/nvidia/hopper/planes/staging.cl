// A warpgroup's sums pass through local memory, a round of filters at a time, so that a wave writes
// long runs of one plane, and so that the epilogue's code exists once.
//
// In the data gradient of a strided convolution, a position stands for a square of outputs. Each
// filter then has a column of the product for each of those, the last first, so that whole rows are
// written together. Along an axis where only the first output meets a tap, the others have none.
//
// Defined by the solver: ROW_SPACING and COLUMN_SPACING, the sides of that square; ROW_PHASES and
// COLUMN_PHASES, how many outputs along each have a column; and what terms_store.cl needs.
#pragma once

#include "kernels_cl/nvidia/hopper/planes/windows.cl"
#include "kernels_cl/portable/convolution/terms_store.cl"

#define PHASES (ROW_PHASES * COLUMN_PHASES)
#define TILE_FILTERS (TILE_COLUMNS / PHASES)
#define ROUND_COLUMNS (STAGED_SUMS / WARPGROUP_POSITIONS)
#define ROUND_FILTERS (ROUND_COLUMNS / PHASES)
#define STAGED_ROW_BYTES (4 * (WARPGROUP_POSITIONS + STAGING_PADDING))

// How the threads share the runs of one filter's outputs, and the filters.
#define RUNS (WARPGROUP_POSITIONS * ROW_SPACING * COLUMN_SPACING / OUTPUT_RUN)
#define THREADS_ALONG (RUNS < WARPGROUP_THREADS ? RUNS : WARPGROUP_THREADS)
#define THREADS_ACROSS (WARPGROUP_THREADS / THREADS_ALONG)
#define OWN_RUNS (RUNS / THREADS_ALONG)
#define TERMS_PER_THREAD ((TILE_FILTERS + WARPGROUP_THREADS - 1) / WARPGROUP_THREADS)

#define HAS_OWN_TERMS ((EPILOGUE_STEPS & (STEP_BIAS | STEP_NORMALIZE)) != 0)

// Each thread fetches the terms of a few of the tile's filters, for all to use.
typedef struct {
    FilterTerms of[TERMS_PER_THREAD];
} FetchedTerms;

FUNCTION int thread_in_warpgroup() {
    return local_id() % WARPGROUP_THREADS;
}

FUNCTION FetchedTerms fetch_terms(const Epilogue* epilogue, int first_filter) {
    FetchedTerms terms;
    UNROLL
    for (int i = 0; i < TERMS_PER_THREAD; ++i) {
        const int filter = first_filter + i * WARPGROUP_THREADS + thread_in_warpgroup();
        terms.of[i] = filter_terms(epilogue, 0, min(filter, epilogue->shape->filters - 1));
    }
    return terms;
}

FUNCTION uint terms_address(uint staging, int filter) {
    return staging + ROUND_COLUMNS * STAGED_ROW_BYTES + filter * STAGED_TERMS_BYTES;
}

FUNCTION void stage_terms(uint staging, const FetchedTerms* terms) {
    UNROLL
    for (int i = 0; i < TERMS_PER_THREAD; ++i) {
        const int filter = i * WARPGROUP_THREADS + thread_in_warpgroup();
        const FilterTerms own = terms->of[i];
        const uint words[4] = {as_uint(own.scale), as_uint(own.shift), as_uint(own.gain), 0};
        if (filter < TILE_FILTERS) store_piece(terms_address(staging, filter), words);
    }
}

FUNCTION void stage_round(uint staging, const Spans* spans, const Sums* sums, int first_column) {
    UNROLL
    for (int block = 0; block < ROW_BLOCKS; ++block) {
        UNROLL
        for (int i = 0; i < ROUND_COLUMNS / 4; ++i) {
            const int column = i / 2 * 8 + own_column() + i % 2;
            const uint row = staging + column * STAGED_ROW_BYTES + 4 * block * BLOCK_POSITIONS;
            const float* own = &sums[block].values[first_column / 2 + i / 2 * 4 + i % 2];
            if (GATHERS_PAIRS) {
                // The two need neighbouring registers. Without the additions, the assembler gives
                // them those for good, and moves all the sums before and after every step.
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
FUNCTION OwnRun own_run(const Correlation* shape, const PlanesTiling* tiling, int first_position,
                        int first_filter, int which) {
    const uint number = which * THREADS_ALONG + thread_in_warpgroup() % THREADS_ALONG;
    OwnRun run = {number % ROW_SPACING, number / ROW_SPACING * OUTPUT_RUN};
    Position at = split_digits(first_position + run.column / COLUMN_SPACING, &tiling->positions);
    at.inner = first_filter;
    at.spatial[1] = at.spatial[1] * ROW_SPACING + run.row;
    at.spatial[2] = at.spatial[2] * COLUMN_SPACING + run.column % COLUMN_SPACING;
    run.first = at;
    run.is_inside = at.outer < shape->images && at.spatial[1] < shape->axes[1].output &&
                    at.spatial[2] < shape->axes[2].output;
    return run;
}

// `rows` are the staged ones of one filter.
FUNCTION void load_staged_run(uint* sums, uint rows, OwnRun run) {
    if (OUTPUT_RUN == 4 && ROW_SPACING * COLUMN_SPACING == 1) {
        load_piece(sums, rows + 4 * run.column);
        return;
    }
    UNROLL
    for (int i = 0; i < OUTPUT_RUN; ++i) {
        const uint across = (run.column + i) % COLUMN_SPACING;
        const uint phase = PHASES - 1 - (run.row * COLUMN_PHASES + across);
        const uint position = (run.column + i) / COLUMN_SPACING;
        sums[i] = 0;
        if (run.row < ROW_PHASES && across < COLUMN_PHASES) {
            sums[i] = load_local_word(rows + phase * STAGED_ROW_BYTES + 4 * position);
        }
    }
}

FUNCTION FilterTerms staged_terms(const Epilogue* epilogue, uint staging, int filter) {
    if (!HAS_OWN_TERMS) return filter_terms(epilogue, 0, 0);
    uint words[4];
    load_piece(words, terms_address(staging, filter));
    const FilterTerms terms = {as_float(words[0]), as_float(words[1]), as_float(words[2])};
    return terms;
}

FUNCTION void store_staged_run(const Epilogue* epilogue, const uint* words, FilterTerms terms,
                               int offset) {
    float sums[OUTPUT_RUN];
    FilterTerms each[OUTPUT_RUN];
    UNROLL
    for (int i = 0; i < OUTPUT_RUN; ++i) {
        sums[i] = as_float(words[i]);
        each[i] = terms;
    }
    store_by_terms(epilogue, offset, sums, each);
}

// Stores a tile's sums, a round of filters at a time.
#pragma once

#include "kernels_cl/nvidia/hopper/planes/recompute.cl"

// Stores a run of each of the thread's filters. Few waves share a multiprocessor here, so each
// reads several runs before it stores the first.
FUNCTION void store_round(const Epilogue* epilogue, uint staging, OwnRun run, int offset, int first,
                          int end) {
    enum { TOGETHER = ROW_SPACING * COLUMN_SPACING > 1 ? 4 : 8 };
    NO_UNROLL
    for (int done = thread_in_warpgroup() / THREADS_ALONG; done < ROUND_FILTERS;
         done += TOGETHER * THREADS_ACROSS) {
        uint sums[TOGETHER][4];
        FilterTerms terms[TOGETHER];
        UNROLL
        for (int i = 0; i < TOGETHER; ++i) {
            const int filter = done + i * THREADS_ACROSS;
            load_staged_run(sums[i], staging + filter * PHASES * STAGED_ROW_BYTES, run);
            terms[i] = staged_terms(epilogue, staging, first + filter);
        }
        UNROLL
        for (int i = 0; i < TOGETHER; ++i) {
            const int filter = first + done + i * THREADS_ACROSS;
            if (filter >= end) continue;
            store_staged_run(epilogue, sums[i], terms[i],
                             offset + filter * (int)epilogue->shape->output.inner);
        }
    }
}

FUNCTION void store_tile(const Epilogue* epilogue, const PlainOperands* plain,
                         const PlanesTiling* tiling, uint staging, int first_position,
                         int first_filter, const FetchedTerms* terms, const Sums* sums) {
    const int filters = epilogue->shape->filters - first_filter;
    first_position += warpgroup() * WARPGROUP_POSITIONS;
    OwnRun runs[OWN_RUNS];
    int offsets[OWN_RUNS];  // In the output; -1 for a run that is not stored from staging.
    uint suspects = 0;
    UNROLL
    for (int i = 0; i < OWN_RUNS; ++i) {
        runs[i] = own_run(epilogue->shape, tiling, first_position, first_filter, i);
        offsets[i] = runs[i].is_inside ? offset_in(&epilogue->shape->output, runs[i].first) : -1;
    }
    UNROLL
    for (int first = 0; first < TILE_COLUMNS; first += ROUND_COLUMNS) {
        warpgroup_barrier();
        if (HAS_OWN_TERMS && first == 0) stage_terms(staging, terms);
        stage_round(staging, &tiling->spans, sums, first);
        warpgroup_barrier();
        UNROLL
        for (int i = 0; i < OWN_RUNS; ++i) {
            if (first == 0 && is_suspect(plain, staging, runs[i])) {
                suspects |= 1u << i;
                offsets[i] = -1;
            }
            if (offsets[i] < 0) continue;
            // A round whose filters all exist gets code without branches.
            if (first / PHASES + ROUND_FILTERS <= filters) {
                store_round(epilogue, staging, runs[i], offsets[i], first / PHASES, INT_MAX);
            } else {
                store_round(epilogue, staging, runs[i], offsets[i], first / PHASES, filters);
            }
        }
    }
    NO_UNROLL
    for (int i = 0; suspects != 0; ++i, suspects >>= 1) {
        const OwnRun run = own_run(epilogue->shape, tiling, first_position, first_filter, i);
        if ((suspects & 1) != 0) recompute_run(epilogue, plain, run.first);
    }
}

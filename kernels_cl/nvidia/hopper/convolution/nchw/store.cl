// Stores a tile's accumulators, a round of filters at a time.
#pragma once

#include "kernels_cl/nvidia/hopper/convolution/nchw/recompute.cl"

// Stores a run of each of the thread's filters. Few waves share a multiprocessor here, so each
// reads several runs before it stores the first.
FUNCTION void store_round(const Epilogue* epilogue, uint staging, OwnRun run, int offset, int first,
                          int end) {
    enum { TOGETHER = ROW_SPACING * COLUMN_SPACING > 1 ? 4 : 8 };
    NO_UNROLL
    for (int done = thread_in_warpgroup() / THREADS_ALONG; done < ROUND_FILTERS;
         done += TOGETHER * THREADS_ACROSS) {
        uint acc[TOGETHER][4];
        ScaleBias scales[TOGETHER];
        UNROLL
        for (int i = 0; i < TOGETHER; ++i) {
            const int filter = done + i * THREADS_ACROSS;
            load_staged_run(acc[i], staging + filter * PHASES * STAGED_ROW_BYTES, run);
            scales[i] = staged_scales(epilogue, staging, first + filter);
        }
        UNROLL
        for (int i = 0; i < TOGETHER; ++i) {
            const int filter = first + done + i * THREADS_ACROSS;
            if (filter >= end) continue;
            store_staged_run(epilogue, acc[i], scales[i],
                             offset + filter * (int)epilogue->layout->output.inner);
        }
    }
}

FUNCTION void store_tile(const Correlation* shape, const Epilogue* epilogue,
                         const PlainOperands* plain, const NchwTiling* tiling, uint staging,
                         int first_position, int first_filter, const FetchedScales* scales,
                         const Accumulators* acc) {
    const int filters = shape->filters - first_filter;
    first_position += warpgroup() * WARPGROUP_POSITIONS;
    OwnRun runs[OWN_RUNS];
    int offsets[OWN_RUNS];  // In the output; -1 for a run that is not stored from staging.
    uint suspects = 0;
    UNROLL
    for (int i = 0; i < OWN_RUNS; ++i) {
        runs[i] = own_run(shape, tiling, first_position, first_filter, i);
        offsets[i] = runs[i].is_inside ? offset_in(&epilogue->layout->output, runs[i].first) : -1;
    }
    UNROLL
    for (int first = 0; first < WGMMA_N; first += ROUND_COLUMNS) {
        warpgroup_barrier();
        if (HAS_SCALES && first == 0) stage_scales(staging, scales);
        stage_round(staging, &tiling->spans, acc, first);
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
        const OwnRun run = own_run(shape, tiling, first_position, first_filter, i);
        if ((suspects & 1) != 0) recompute_run(shape, epilogue, plain, run.first);
    }
}

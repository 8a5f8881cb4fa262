// In a strided data gradient, each phase multiplies by the taps of all the phases, with weights of
// zero for those that are not its own. A NaN or an infinity under such a tap makes a NaN in every
// filter, where the plain formula may have none. So a run whose first filter has a NaN that its own
// window does not explain is left out of the tile's store, and is then summed plainly.
//
// Defined by the solver: HAS_ZERO_TAPS.
#pragma once

#include "kernels_cl/common/plain_sum.cl"
#include "kernels_cl/nvidia/hopper/convolution/nchw/staging.cl"

// The correlation and the weights as they were before the phases were given the same taps.
#if HAS_ZERO_TAPS
#define PLAIN_PARAMETERS , const Correlation plain_shape, BUFFER(const void, plain_weights)
#define PLAIN_OPERANDS {&plain_shape, ELEMENT_TYPE, START_OF(input), START_OF(plain_weights)}
#else
#define PLAIN_PARAMETERS
#define PLAIN_OPERANDS {0}
#endif

// The tile's first round must be staged.
FUNCTION bool is_suspect(const PlainOperands* plain, uint staging, OwnRun run) {
    if (!HAS_ZERO_TAPS || !run.is_inside) return false;
    uint acc[4];
    load_staged_run(acc, staging, run);
    uint nans = 0;
    UNROLL
    for (int i = 0; i < OUTPUT_WIDTH; ++i) nans |= (uint)is_nan(as_float(acc[i])) << i;
    NO_UNROLL
    for (; nans != 0; nans >>= 1, ++run.first.spatial[2]) {
        if ((nans & 1) != 0 && !window_holds_nan(plain, run.first)) return true;
    }
    return false;
}

// Stores a run of each of the thread's filters.
FUNCTION void recompute_run(const Correlation* shape, const Epilogue* epilogue,
                            const PlainOperands* plain, Position at) {
    const int end = min(at.inner + TILE_FILTERS, shape->filters);
    NO_UNROLL
    for (at.inner += thread_in_warpgroup() / THREADS_ALONG; at.inner < end;
         at.inner += THREADS_ACROSS) {
        uint acc[OUTPUT_WIDTH] = {0};
        // The accumulators are shifted in, since an index would take them out of registers.
        NO_UNROLL
        for (Position next = at; next.spatial[2] < at.spatial[2] + OUTPUT_WIDTH;
             ++next.spatial[2]) {
            UNROLL
            for (int i = 1; i < OUTPUT_WIDTH; ++i) acc[i - 1] = acc[i];
            acc[OUTPUT_WIDTH - 1] = as_uint(plain_sum(plain, next));
        }
        store_staged_run(epilogue, acc, scale_bias_of(epilogue, 0, at.inner),
                         offset_in(&epilogue->layout->output, at));
    }
}

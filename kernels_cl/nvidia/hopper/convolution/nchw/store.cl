// The epilogue of ConvHopperPlanes. A consumer's accumulators are transposed through local memory,
// a round of filters at a time, so that a wave writes contiguous vectors of one plane, and so that
// the epilogue's code exists once.
//
// In a strided dgrad, a row of the GEMM stands for a square of outputs, one for each phase. Each
// filter then has a column of the GEMM for each phase, the last first, so that whole rows of the
// output are written together. A phase that meets no tap has no column.
//
// Defined by the solver: DGRAD_STRIDE_H and DGRAD_STRIDE_W, the sides of that square; ROW_PHASES
// and COLUMN_PHASES, the phases along each that have a column; HAS_ZERO_TAPS; and what
// register_store.cl needs.
#pragma once

#include "kernels_cl/common/plain_sum.cl"
#include "kernels_cl/nvidia/hopper/convolution/nchw/gather.cl"
#include "kernels_cl/portable/gemm/register_store.cl"

#define PHASES (ROW_PHASES * COLUMN_PHASES)
#define TILE_FILTERS (WGMMA_N / PHASES)
#define ROUND_COLUMNS (STAGED_ACCUMULATORS / WARPGROUP_POSITIONS)
#define ROUND_FILTERS (ROUND_COLUMNS / PHASES)
#define STAGED_ROW_BYTES (4 * (WARPGROUP_POSITIONS + STAGING_PADDING))

// The threads lie along the vectors of one filter's outputs, and across the filters.
#define FILTER_VECTORS (WARPGROUP_POSITIONS * DGRAD_STRIDE_H * DGRAD_STRIDE_W / OUTPUT_WIDTH)
#define THREADS_ALONG (FILTER_VECTORS < WARPGROUP_THREADS ? FILTER_VECTORS : WARPGROUP_THREADS)
#define THREADS_ACROSS (WARPGROUP_THREADS / THREADS_ALONG)
#define OWN_VECTORS (FILTER_VECTORS / THREADS_ALONG)
#define SCALES_PER_THREAD ((TILE_FILTERS + WARPGROUP_THREADS - 1) / WARPGROUP_THREADS)

#define HAS_SCALES ((EPILOGUE_STEPS & COLUMN_STEPS) != 0)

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
                // A paired store needs neighbouring registers. Without the additions, the assembler
                // assigns those for good, and moves all the accumulators before and after every
                // step.
                store_local_words(row + 4 * own_position(spans, 0), as_uint(own[0] + 0.0f),
                                  as_uint(own[2] + 0.0f));
            } else {
                store_local_word(row + 4 * own_position(spans, 0), as_uint(own[0]));
                store_local_word(row + 4 * own_position(spans, 1), as_uint(own[2]));
            }
        }
    }
}

// OUTPUT_WIDTH neighbouring outputs, which a thread stores for each of its filters.
typedef struct {
    uint row;        // Within the squares.
    uint column;     // Of its first output, counted through all of the warpgroup's squares.
    Position first;  // That output, in the tile's first filter.
    bool is_inside;
} OutputVector;

// `first_position` is the warpgroup's.
FUNCTION OutputVector output_vector(const Correlation* shape, const NchwTiling* tiling,
                                    int first_position, int first_filter, int which) {
    const uint number = which * THREADS_ALONG + thread_in_warpgroup() % THREADS_ALONG;
    OutputVector vector = {number % DGRAD_STRIDE_H, number / DGRAD_STRIDE_H * OUTPUT_WIDTH};
    Position at = decompose(first_position + vector.column / DGRAD_STRIDE_W, &tiling->positions);
    at.inner = first_filter;
    at.spatial[1] = at.spatial[1] * DGRAD_STRIDE_H + vector.row;
    at.spatial[2] = at.spatial[2] * DGRAD_STRIDE_W + vector.column % DGRAD_STRIDE_W;
    vector.first = at;
    vector.is_inside = at.outer < shape->images && at.spatial[1] < shape->axes[1].output &&
                       at.spatial[2] < shape->axes[2].output;
    return vector;
}

// `rows` are the staged ones of one filter.
FUNCTION void load_staged(uint* acc, uint rows, OutputVector vector) {
    if (OUTPUT_WIDTH == 4 && DGRAD_STRIDE_H * DGRAD_STRIDE_W == 1) {
        load_local_vector(acc, rows + 4 * vector.column);
        return;
    }
    UNROLL
    for (int i = 0; i < OUTPUT_WIDTH; ++i) {
        const uint across = (vector.column + i) % DGRAD_STRIDE_W;
        const uint phase = PHASES - 1 - (vector.row * COLUMN_PHASES + across);
        const uint position = (vector.column + i) / DGRAD_STRIDE_W;
        acc[i] = 0;
        if (vector.row < ROW_PHASES && across < COLUMN_PHASES) {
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

FUNCTION void store_staged(const Epilogue* epilogue, const uint* words, ScaleBias scales,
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

// In a strided dgrad, each phase multiplies by the taps of all the phases, with weights of zero for
// those that are not its own. A NaN or an infinity under such a tap makes a NaN in every filter,
// where the plain formula may have none. So if a vector's first filter has a NaN that its own
// window does not explain, the vector is left out of the tile's store and recomputed.
//
// The plain operands are the correlation and the weights before the phases were merged.
#if HAS_ZERO_TAPS
#define PLAIN_PARAMETERS , const Correlation plain_shape, BUFFER(const void, plain_weights)
#define PLAIN_OPERANDS {&plain_shape, ELEMENT_TYPE, START_OF(input), START_OF(plain_weights)}
#else
#define PLAIN_PARAMETERS
#define PLAIN_OPERANDS {0}
#endif

// The tile's first round must be staged.
FUNCTION bool is_suspect(const PlainOperands* plain, uint staging, OutputVector vector) {
    if (!HAS_ZERO_TAPS || !vector.is_inside) return false;
    uint acc[4];
    load_staged(acc, staging, vector);
    uint nans = 0;
    UNROLL
    for (int i = 0; i < OUTPUT_WIDTH; ++i) nans |= (uint)is_nan(as_float(acc[i])) << i;
    NO_UNROLL
    for (; nans != 0; nans >>= 1, ++vector.first.spatial[2]) {
        if ((nans & 1) != 0 && !window_holds_nan(plain, vector.first)) return true;
    }
    return false;
}

// Recomputes and stores a vector of each of the thread's filters.
FUNCTION void recompute_vector(const Correlation* shape, const Epilogue* epilogue,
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
        store_staged(epilogue, acc, scale_bias_of(epilogue, 0, at.inner),
                     offset_in(&epilogue->layout->output, at));
    }
}

// Stores a vector of each of the thread's filters. Few waves share a multiprocessor here to hide
// latency, so each reads several vectors before it stores the first.
FUNCTION void store_round(const Epilogue* epilogue, uint staging, OutputVector vector, int offset,
                          int first, int end) {
    enum { TOGETHER = DGRAD_STRIDE_H * DGRAD_STRIDE_W > 1 ? 4 : 8 };
    NO_UNROLL
    for (int done = thread_in_warpgroup() / THREADS_ALONG; done < ROUND_FILTERS;
         done += TOGETHER * THREADS_ACROSS) {
        uint acc[TOGETHER][4];
        ScaleBias scales[TOGETHER];
        UNROLL
        for (int i = 0; i < TOGETHER; ++i) {
            const int filter = done + i * THREADS_ACROSS;
            load_staged(acc[i], staging + filter * PHASES * STAGED_ROW_BYTES, vector);
            scales[i] = staged_scales(epilogue, staging, first + filter);
        }
        UNROLL
        for (int i = 0; i < TOGETHER; ++i) {
            const int filter = first + done + i * THREADS_ACROSS;
            if (filter >= end) continue;
            store_staged(epilogue, acc[i], scales[i],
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
    OutputVector vectors[OWN_VECTORS];
    int offsets[OWN_VECTORS];  // In the output; -1 for a vector that is not stored from staging.
    uint suspects = 0;
    UNROLL
    for (int i = 0; i < OWN_VECTORS; ++i) {
        vectors[i] = output_vector(shape, tiling, first_position, first_filter, i);
        offsets[i] =
            vectors[i].is_inside ? offset_in(&epilogue->layout->output, vectors[i].first) : -1;
    }
    UNROLL
    for (int first = 0; first < WGMMA_N; first += ROUND_COLUMNS) {
        warpgroup_barrier();
        if (HAS_SCALES && first == 0) stage_scales(staging, scales);
        stage_round(staging, &tiling->spans, acc, first);
        warpgroup_barrier();
        UNROLL
        for (int i = 0; i < OWN_VECTORS; ++i) {
            if (first == 0 && is_suspect(plain, staging, vectors[i])) {
                suspects |= 1u << i;
                offsets[i] = -1;
            }
            if (offsets[i] < 0) continue;
            // A round whose filters all exist gets code without branches.
            if (first / PHASES + ROUND_FILTERS <= filters) {
                store_round(epilogue, staging, vectors[i], offsets[i], first / PHASES, INT_MAX);
            } else {
                store_round(epilogue, staging, vectors[i], offsets[i], first / PHASES, filters);
            }
        }
    }
    NO_UNROLL
    for (int i = 0; suspects != 0; ++i, suspects >>= 1) {
        const OutputVector vector = output_vector(shape, tiling, first_position, first_filter, i);
        if ((suspects & 1) != 0) recompute_vector(shape, epilogue, plain, vector.first);
    }
}

// The reduction of split-K. The order of its additions is fixed, so results repeat bit for bit,
// which atomic additions would not give.
//
// An operator's file may come first in the program and define REVIEW_PARAMETERS and
// REVIEW(sums, places), which may replace a thread's sums, given their places among the partials.
//
// Defined by the solver: THREADS, TRANSPOSES, IS_DENSE, and what store.cl needs.
#include "kernels_cl/portable/gemm/store.cl"

#ifndef REVIEW
#define REVIEW_PARAMETERS
#define REVIEW(sums, places)
#endif

typedef struct {
    float of[OUTPUT_WIDTH][THREADS];
} SharedSums;

FUNCTION int vectors_of_group(const PartialSums* partials) {
    return THREADS >> partials->sharing_bits;
}

// The index of the first element of the thread's vector.
FUNCTION int own_index(const PartialSums* partials) {
    const int vectors = vectors_of_group(partials);
    return (group_id(0) * vectors + (local_id() & (vectors - 1))) * OUTPUT_WIDTH;
}

// The index with its two fastest coordinates exchanged.
FUNCTION int transposed(int index, FastDivmod fastest, FastDivmod next) {
    const int first = divmod(&index, fastest);
    const int second = divmod(&index, next);
    return (index * (int)fastest.value + first) * (int)next.value + second;
}

FUNCTION int place_of(const PartialSums* partials, int index) {
    if (TRANSPOSES != TRANSPOSES_READS) return index;
    return transposed(index, partials->slow_length, partials->fast_length);
}

FUNCTION void load_partials(float* values, GLOBAL const float* split, const int* places) {
    const bool is_vector = TRANSPOSES != TRANSPOSES_READS;
    const Bits bits = is_vector ? load_bits(TYPE_F32, split, places[0], OUTPUT_WIDTH) : no_bits();
    UNROLL
    for (int i = 0; i < OUTPUT_WIDTH; ++i)
        values[i] = is_vector ? unpack(TYPE_F32, bits, i) : split[places[i]];
}

// Several splits are on their way before the first is added.
FUNCTION void add_own_splits(real* sums, const PartialSums* partials, GLOBAL const float* stored,
                             const int* places) {
    enum { IN_FLIGHT = 4 };
    const int step = 1 << partials->sharing_bits;
    NO_UNROLL
    for (int first = local_id() * step / THREADS; first < partials->splits;
         first += IN_FLIGHT * step) {
        float values[IN_FLIGHT][OUTPUT_WIDTH] = {{0}};
        UNROLL
        for (int turn = 0; turn < IN_FLIGHT; ++turn) {
            const int split = first + turn * step;
            if (split < partials->splits)
                load_partials(values[turn], stored + split * partials->per_split, places);
        }
        UNROLL
        for (int i = 0; i < IN_FLIGHT * OUTPUT_WIDTH; ++i)
            sums[i % OUTPUT_WIDTH] += values[i / OUTPUT_WIDTH][i % OUTPUT_WIDTH];
    }
}

// The whole group must call this. Says whether the thread has the sums of a vector to store.
FUNCTION bool add_partials(real* sums, LOCAL SharedSums* shared, const PartialSums* partials,
                           GLOBAL const float* stored, int* places) {
    const int index = own_index(partials);
    UNROLL
    for (int i = 0; i < OUTPUT_WIDTH; ++i) {
        sums[i] = 0;
        places[i] = place_of(partials, index + i);
    }
    await_earlier_kernels();
    if (index < partials->per_split) add_own_splits(sums, partials, stored, places);
    UNROLL
    for (int i = 0; i < OUTPUT_WIDTH; ++i) shared->of[i][local_id()] = sums[i];
    group_barrier();

    const int vectors = vectors_of_group(partials);
    if (local_id() >= vectors || index >= partials->per_split) return false;
    for (int other = local_id() + vectors; other < THREADS; other += vectors) {
        UNROLL
        for (int i = 0; i < OUTPUT_WIDTH; ++i) sums[i] += shared->of[i][other];
    }
    return true;
}

#if IS_DENSE
// For an output without gaps, whose epilogue is alpha alone. Most weight gradients are such, and
// are so small that finding an output's place would take as long as all the rest.
#define OUTPUT_PARAMETERS BUFFER(void, output), const float alpha
#else
#define OUTPUT_PARAMETERS const GemmShape gemm, const EpilogueLayout layout, EPILOGUE_PARAMETERS
#endif

KERNEL(THREADS)
reduce_split_k(const PartialSums partials, BUFFER(const float, stored),
               OUTPUT_PARAMETERS REVIEW_PARAMETERS) {
    LOCAL_STORAGE SharedSums shared;
    real sums[OUTPUT_WIDTH];
    int places[OUTPUT_WIDTH];
    if (!add_partials(sums, &shared, &partials, START_OF(stored), places)) return;
    REVIEW(sums, places);
    const int index = own_index(&partials);
#if IS_DENSE
    UNROLL
    for (int i = 0; i < OUTPUT_WIDTH; ++i) {
        sums[i] *= alpha;
        if (TRANSPOSES != TRANSPOSES_WRITES) continue;
        const int place = transposed(index + i, partials.fast_length, partials.slow_length);
        store_element(OUTPUT_TYPE, START_OF(output), place, sums[i]);
    }
    if (TRANSPOSES != TRANSPOSES_WRITES)
        store_values(OUTPUT_TYPE, START_OF(output), index, sums, OUTPUT_WIDTH);
#else
    const int length = OUTPUT_ALONG_N ? gemm.n : gemm.rows.count;
    const int count = OUTPUT_ALONG_N ? gemm.rows.count : gemm.n;
    const int along = index % length;
    const int across = index / length % count;
    const GemmCoord coord = {index / length / count, OUTPUT_ALONG_N ? across : along,
                             OUTPUT_ALONG_N ? along : across};
    const Epilogue epilogue = EPILOGUE_OF(&layout);
    store_through_epilogue(&epilogue, &gemm, coord, sums);
#endif
}

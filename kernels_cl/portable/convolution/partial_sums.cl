// Adds up the partial sums of a split product. The order of the additions is fixed, so results
// repeat bit for bit, which atomic additions would not give.
//
// Defined by the solver: THREADS, TRANSPOSES, RECOMPUTES_NANS, and what gemm.cl needs.
#pragma once

#include "kernels_cl/common/gemm.cl"
#include "kernels_cl/common/plain_sum.cl"
#include "kernels_cl/portable/convolution/partial_sums.h"

typedef struct {
    float of[OUTPUT_RUN][THREADS];
} Shares;

FUNCTION int runs_of_group(const PartialSums* partials) {
    return THREADS >> partials->sharing_bits;
}

// The first of the thread's run.
FUNCTION int own_index(const PartialSums* partials) {
    const int runs = runs_of_group(partials);
    return (group_id(0) * runs + (local_id() & (runs - 1))) * OUTPUT_RUN;
}

// The index with its two fastest digits exchanged.
FUNCTION int transposed(int index, Divisor fastest, Divisor next) {
    const int first = take_digit(&index, fastest);
    const int second = take_digit(&index, next);
    return (index * (int)fastest.value + first) * (int)next.value + second;
}

FUNCTION int place_of(const PartialSums* partials, int index) {
    if (TRANSPOSES != TRANSPOSES_READS) return index;
    return transposed(index, partials->positions, partials->planes);
}

FUNCTION void load_partials(float* values, GLOBAL const float* split, const int* places) {
#if OUTPUT_RUN == 4 && TRANSPOSES != TRANSPOSES_READS
    const float4 four = load_four(TYPE_F32, split, places[0]);
    values[0] = four.x;
    values[1] = four.y;
    values[2] = four.z;
    values[3] = four.w;
#else
    UNROLL
    for (int i = 0; i < OUTPUT_RUN; ++i) values[i] = split[places[i]];
#endif
}

// Several splits are on their way before the first is added.
FUNCTION void add_own_splits(real* sums, const PartialSums* partials, GLOBAL const float* stored,
                             const int* places) {
    enum { IN_FLIGHT = 4 };
    const int step = 1 << partials->sharing_bits;
    NO_UNROLL
    for (int first = local_id() * step / THREADS; first < partials->splits;
         first += IN_FLIGHT * step) {
        float values[IN_FLIGHT][OUTPUT_RUN] = {{0}};
        UNROLL
        for (int turn = 0; turn < IN_FLIGHT; ++turn) {
            const int split = first + turn * step;
            if (split < partials->splits)
                load_partials(values[turn], stored + split * partials->per_split, places);
        }
        UNROLL
        for (int i = 0; i < IN_FLIGHT * OUTPUT_RUN; ++i)
            sums[i % OUTPUT_RUN] += values[i / OUTPUT_RUN][i % OUTPUT_RUN];
    }
}

// The whole group must call this. Says whether the thread has the sums of a run to store.
FUNCTION bool add_partials(real* sums, LOCAL Shares* shares, const PartialSums* partials,
                           GLOBAL const float* stored) {
    const int index = own_index(partials);
    int places[OUTPUT_RUN];
    UNROLL
    for (int i = 0; i < OUTPUT_RUN; ++i) {
        sums[i] = 0;
        places[i] = place_of(partials, index + i);
    }
    await_earlier_kernels();
    if (index < partials->per_split) add_own_splits(sums, partials, stored, places);
    UNROLL
    for (int i = 0; i < OUTPUT_RUN; ++i) shares->of[i][local_id()] = sums[i];
    group_barrier();

    const int runs = runs_of_group(partials);
    if (local_id() >= runs || index >= partials->per_split) return false;
    for (int other = local_id() + runs; other < THREADS; other += runs) {
        UNROLL
        for (int i = 0; i < OUTPUT_RUN; ++i) sums[i] += shares->of[i][other];
    }
    return true;
}

// Replaces each NaN among a thread's sums with what the plain formula gives.
FUNCTION void recompute_nans(real* sums, const PartialSums* partials, const Digits* rows,
                             const PlainOperands* operands) {
    uint nans = 0;
    UNROLL
    for (int i = 0; i < OUTPUT_RUN; ++i) nans |= (uint)is_nan(sums[i]) << i;
    NO_UNROLL
    for (int which = 0; nans >> which != 0; ++which) {
        if ((nans >> which & 1) == 0) continue;
        const int place = place_of(partials, own_index(partials) + which);
        Position at = split_digits(place % rows->count, rows);
        at.inner = place / rows->count;
        const real sum = plain_sum(operands, at);
        // An index would take the sums out of registers.
        UNROLL
        for (int i = 0; i < OUTPUT_RUN; ++i) sums[i] = i == which ? sum : sums[i];
    }
}

// A kernel's first parameters, and the step that follows add_partials().
#if RECOMPUTES_NANS
#define PARTIALS_PARAMETERS                                                                 \
    const PartialSums partials, BUFFER(const float, stored), const Correlation plain_shape, \
        const Digits rows, BUFFER(const void, input), BUFFER(const void, weights)
#define REVIEW_NANS(sums)                                                        \
    const PlainOperands operands = {&plain_shape, ELEMENT_TYPE, START_OF(input), \
                                    START_OF(weights)};                          \
    recompute_nans(sums, &partials, &rows, &operands)
#else
#define PARTIALS_PARAMETERS const PartialSums partials, BUFFER(const float, stored)
#define REVIEW_NANS(sums)
#endif

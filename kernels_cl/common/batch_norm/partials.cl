// What is known of some of a feature's samples, and how such results become one. They merge in a
// fixed order and without atomics, so they repeat bit for bit.
#pragma once

#include "kernels_cl/common/batch_norm/shape.h"
#include "kernels_cl/common/moments.cl"

#define KIND_MOMENTS 0
#define KIND_SUMS 1

// Of dy, and of dy * (x - mean) * inverse, where dy has passed the activation.
typedef struct {
    real bias;
    real scale;
} GradientSums;

typedef union __attribute__((aligned(16))) {
    real numbers[PARTIAL_NUMBERS];
    Moments moments;
    GradientSums sums;
} Partial;

FUNCTION int numbers_in(int kind) {
    return (int)((kind == KIND_SUMS ? sizeof(GradientSums) : sizeof(Moments)) / sizeof(real));
}

FUNCTION Partial empty_partial() {
    const Partial nothing = {{0}};
    return nothing;
}

// Absorb all the results, and do so again for as long as finish_merge() fails.
typedef struct {
    int kind;
    real count;
    MomentSums moments;
    LongSum bias;
    LongSum scale;
    Partial result;
} Merge;

FUNCTION Merge start_merge(int kind) {
    const Merge merge = {kind, 0, no_moment_sums(1), {0, 0}, {0, 0}, empty_partial()};
    return merge;
}

// No result covers many more samples than the first, so the first's mean serves as the pivot.
FUNCTION void absorb(Merge* merge, Partial partial, bool is_first) {
    if (merge->kind == KIND_SUMS) {
        long_sum_defer(&merge->bias, partial.sums.bias);
        long_sum_defer(&merge->scale, partial.sums.scale);
        return;
    }
    if (is_first) choose_pivot(&merge->moments, &partial.moments.mean, 1);
    add_moments(&merge->moments, partial.moments);
    merge->count += partial.moments.count;
}

FUNCTION void end_block(Merge* merge) {
    recentre(&merge->moments, merge->count);
    long_sum_carry(&merge->bias);
    long_sum_carry(&merge->scale);
}

FUNCTION bool finish_merge(Merge* merge, real epsilon) {
    if (merge->kind == KIND_SUMS) {
        merge->result.sums.bias = long_sum_total(merge->bias);
        merge->result.sums.scale = long_sum_total(merge->scale);
        return true;
    }
    merge->result.moments = moments_of(&merge->moments, merge->count);
#ifdef TYPE
    if (!may_need_rescaling(TYPE)) return true;
#endif
    real scale = merge->moments.scale;
    const bool repeats = needs_rescaling(merge->result.moments, epsilon, &scale);
    merge->count = 0;
    merge->moments = no_moment_sums(scale);
    return !repeats;
}

// The results that are loaded at a time. A kernel may choose by the registers that it has.
#ifndef IN_FLIGHT
#define IN_FLIGHT 8
#endif

// Merges `count` results, each `stride` after the one before.
FUNCTION Partial merge_stored(int kind, GLOBAL const Partial* stored, int count, index_t stride,
                              real epsilon) {
    Merge merge = start_merge(kind);
    do {
        for (int first = 0; first < count; first += IN_FLIGHT) {
            Partial loaded[IN_FLIGHT];
            UNROLL
            for (int i = 0; i < IN_FLIGHT; ++i) {
                loaded[i] = stored[min(first + i, count - 1) * stride];
            }
            if (first > 0) end_block(&merge);
            UNROLL
            for (int i = 0; i < IN_FLIGHT; ++i) {
                if (first + i >= count) loaded[i] = empty_partial();
                absorb(&merge, loaded[i], i == 0 && first == 0);
            }
        }
    } while (!finish_merge(&merge, epsilon));
    return merge.result;
}

// Shared by host and kernels: the partial sums of split-K.
#pragma once

#include "kernels_cl/common/fast_divmod.h"

// Where the partial sums and the output differ in their order, the threads follow one of the two.
#define TRANSPOSES_NOTHING 0
#define TRANSPOSES_READS 1
#define TRANSPOSES_WRITES 2

typedef struct {
    int splits;
    int per_split;
    // The log2 of the threads that share one vector's splits, which may number a hundred.
    int sharing_bits;
    // Where the partial sums have `outer` fastest and the output has it slowest: the length of that
    // axis, and of the spatial ones together. Otherwise both are 1.
    FastDivmod fast_length;
    FastDivmod slow_length;
} PartialSums;

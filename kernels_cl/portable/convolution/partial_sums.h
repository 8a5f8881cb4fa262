// Shared by host and kernels: the partial sums of a split product.
#pragma once

#include "kernels_cl/common/divisor.h"

// Where the partial sums and the output differ in their order, the threads follow one of the two.
#define TRANSPOSES_NOTHING 0
#define TRANSPOSES_READS 1
#define TRANSPOSES_WRITES 2

typedef struct {
    int splits;
    int per_split;
    // 2^this threads share the splits of each run, since a small result may have a hundred of them.
    int sharing_bits;
    // Where the sums of a filter have their planes last and the output has them first: how many
    // there are, and how many positions each has. Otherwise both are 1.
    Divisor planes;
    Divisor positions;
} PartialSums;

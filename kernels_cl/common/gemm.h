// Shared by host and kernels: a batch of GEMMs, each an M x K matrix A times a K x N matrix B.
//
// A row of the result decomposes into several axes of the output, and so may the batch. Where the
// elements of A and B lie is known to a loader alone.
#pragma once

#include "kernels_cl/common/view.h"

// Equal terms all round the same way, so a chain of n additions can drift by n / 4 roundoffs. This
// many stay within 1e-5, or 1e-4 on matrix cores, where each adds 8 or 16 terms and truncates.
// Longer chains are promoted (promotion.cl).
#define MAX_CHAIN 576

typedef struct {
    IndexShape rows;  // Its count is M.
    int n;
    int k;
    int batch;
    // The lengths of the batch's two inner axes, which take the place of the first two spatial
    // ones.
    FastDivmod inner_batch[2];
    // Split-K fills the device when there are few tiles. Each split stores partial sums, and a
    // second kernel adds them in a fixed order.
    int splits;
    int k_per_split;
} GemmShape;

// Where the partial sums and the output differ in their order, the threads follow one of the two.
#define TRANSPOSES_NOTHING 0
#define TRANSPOSES_READS 1
#define TRANSPOSES_WRITES 2

// What the reduction of split-K adds up.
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

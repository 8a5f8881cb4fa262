// The partial results of split-KV. For each query and split they are the largest score, the total
// of the weights that are shifted by it, and the values' sums under those weights.
#pragma once

#include "kernels_cl/common/attention.cl"

#define PARTIAL_LARGEST 0
#define PARTIAL_TOTAL 1
#define PARTIAL_SUMS PARTIAL_STATISTICS

// `row` counts the queries of the whole launch. The partial results never number 2^31.
FUNCTION GLOBAL float* partial_of(GLOBAL float* partials, const Head* head,
                                  const AttentionGrid* grid, int row, int split) {
    return partials + (row * (int)grid->splits.value + split) * (PARTIAL_SUMS + head->o.size);
}

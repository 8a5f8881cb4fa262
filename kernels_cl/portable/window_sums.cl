// Sums over a window, whose error does not grow with the window. A loop adds its terms to plain
// floats, and in a long window carries those into compensated totals after each block of a row.
//
// Defined by the solver: BLOCK_TERMS (streaming::block_terms). If it is 0, a row is one block, and
// nothing is carried.
#pragma once

#include "kernels_cl/common/long_sum.cl"

FUNCTION index_t end_of_block(index_t start, index_t end) {
    return BLOCK_TERMS > 0 && end - start > BLOCK_TERMS ? start + BLOCK_TERMS : end;
}

#if BLOCK_TERMS
#define FOR_EACH_BLOCK(start, begin, end) \
    for (index_t start = (begin); start < (end); start = end_of_block(start, end))
#else
#define FOR_EACH_BLOCK(start, begin, end) for (index_t start = (begin), done = 0; !done; done = 1)
#endif

// Follows each block.
FUNCTION void carry_block(int count, float* sums, LongSum* totals) {
    if (BLOCK_TERMS == 0) return;
    UNROLL
    for (int index = 0; index < count; ++index) {
        long_sum_add(&totals[index], sums[index]);
        sums[index] = 0;
    }
}

// Follows the last block, and leaves the whole of each sum in `sums`.
FUNCTION void collect_totals(int count, float* sums, const LongSum* totals) {
    if (BLOCK_TERMS == 0) return;
    UNROLL
    for (int index = 0; index < count; ++index) sums[index] = long_sum_total(totals[index]);
}

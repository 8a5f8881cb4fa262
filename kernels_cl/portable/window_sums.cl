// Sums over a window, whose error does not grow with the window. A loop adds its terms to plain
// floats, and in a long window carries those into compensated totals after each block of steps.
//
// Defined by the solver: LONG_WINDOW, if a sum may have more than MOST_PLAIN_TERMS. Otherwise
// nothing here is compiled into the loop.
#pragma once

#include "kernels_cl/common/long_sum.cl"

// A step adds a few terms to each sum: at most 5, for a row of a pooling's strip.
#define STEPS_IN_BLOCK 16

// Follows each step. `steps` counts those so far.
FUNCTION void carry_block(uint steps, int count, float* sums, LongSum* totals) {
    if (!LONG_WINDOW || steps % STEPS_IN_BLOCK != 0) return;
    UNROLL
    for (int index = 0; index < count; ++index) {
        long_sum_add(&totals[index], sums[index]);
        sums[index] = 0;
    }
}

// Follows the loop, and leaves the whole of each sum in `sums`.
FUNCTION void add_carried(int count, float* sums, const LongSum* totals) {
    if (!LONG_WINDOW) return;
    UNROLL
    for (int index = 0; index < count; ++index) sums[index] += long_sum_total(totals[index]);
}

// What portable/attention/matrix_products.cl needs of `mma.sync`, whose accumulators lie as its A
// does. Four neighbouring lanes share two rows of a fragment.
#pragma once

#define CHAINS_THROUGH_A 1
#define LANE_ROWS 2
#define ROW_LANES 4
#define ROW_LANE_STEP 1
#define accumulator_index(row, column) ((column) / 2 * 4 + (row) * 2 + (column) % 2)

FUNCTION uint exchange_word(uint word, int distance) {
    asm volatile("shfl.sync.bfly.b32 %0, %0, %1, 31, -1;" : "+r"(word) : "r"(distance));
    return word;
}

FUNCTION Fragment fragment_of_words(const uint* words) {
    const Fragment fragment = {{words[0], words[1], words[2], words[3]}};
    return fragment;
}

// What portable/attention/matrix_products.cl needs of DPAS. A lane has whole columns of the
// accumulators and of B, so the products are computed transposed, and lanes exchange nothing.
#pragma once

#define CHAINS_THROUGH_A 0
#define LANE_ROWS COLUMNS_PER_LANE
#define ROW_LANES 1
#define ROW_LANE_STEP 1
#define accumulator_index(row, column) ((row) * 16 + (column))

FUNCTION Fragment fragment_of_words(const uint* words) {
    Fragment fragment;
    UNROLL
    for (int i = 0; i < 8 * COLUMNS_PER_LANE; ++i) fragment.words[i] = words[i];
    return fragment;
}

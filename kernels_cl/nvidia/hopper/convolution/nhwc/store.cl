// What the stores of kernel.cl share. One of them comes first in the program, and supplies Store,
// STORE_PARAMETERS, STORE_OF_PARAMETERS, start_store(), expect_tile() and store_tile().
#pragma once

#include "kernels_cl/nvidia/hopper/convolution/boxes.cl"
#include "kernels_cl/nvidia/hopper/epilogue/rows.cl"

// Where a consumer's results go.
typedef struct {
    const Correlation* shape;
    const Boxes* boxes;
    Position corner;
    int split_offset;  // Among the partial sums.
    RowScales scales;
} Destination;

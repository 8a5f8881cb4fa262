// The interface of kernel.cl's epilogue. The solver puts one store_*.cl first in the program, which
// supplies:
//
//   Store                                  a consumer's state between tiles
//   STORE_PARAMETERS, STORE_OF_PARAMETERS  further kernel parameters, and a Store made of them
//   start_store(), expect_tile()           called before the first tile, and before each mainloop
//   store_tile()                           applies the folded epilogue, and stores
#pragma once

#include "kernels_cl/nvidia/hopper/convolution/boxes.cl"
#include "kernels_cl/nvidia/hopper/epilogue/rows.cl"

// Where a consumer's results go.
typedef struct {
    const Correlation* shape;
    const Boxes* boxes;
    Position corner;
    int split_offset;  // Of this split's partial sums.
    RowScales scales;
} Destination;

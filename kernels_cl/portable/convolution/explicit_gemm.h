// Shared by host and kernels: one block of a correlation's matrix product, written out as dense
// matrices for a library to multiply.
#pragma once

#include "kernels_cl/common/gemm.h"

#define EXPLICIT_GEMM_THREADS 64

typedef struct {
    IndexShape all_rows;
    IndexShape all_depth;
    int first_row;
    int rows;
    int first_depth;
    // The library sums a whole depth in one chain, whose error grows with its length. So a block is
    // a batch of slices, each this deep, whose sums are added as they are stored.
    int depth;
    int slices;
    // In the input's matrix and in the sums. Otherwise the depth and the filters run fastest.
    int rows_run_fastest;
    // Where the three matrices start in the temporary buffer, in elements. Each has its groups
    // one after another, and in each group its slices.
    int input;
    int weights;
    int sums;
} ProductBlock;

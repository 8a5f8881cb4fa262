// Shared by host and kernels: one block of a correlation's GEMM, written out as dense matrices.
#pragma once

#include "kernels_cl/common/gemm.h"

#define EXPLICIT_GEMM_THREADS 64

typedef struct {
    IndexShape all_rows;
    IndexShape all_ks;
    int first_row;
    int rows;
    int first_k;
    // The library accumulates all of K in one chain, whose error grows with its length. So a block
    // is a batch of splits, each with this much of K, whose results are added as they are stored.
    int k;
    int splits;
    // In the input's matrix and in the results. Otherwise K and the filters run fastest.
    int rows_run_fastest;
    // Where two of the matrices start, in elements after the input's. Each has its groups one after
    // another, and in each group its splits.
    int weights;
    int results;
} GemmBlock;

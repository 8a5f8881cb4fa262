// Shared by host and kernels: a batch of products of strided matrices.
#pragma once

#include "kernels_cl/common/epilogue.h"
#include "kernels_cl/common/gemm.h"

#define BATCH_AXES 3

// In elements, and 0 along an axis that broadcasts.
typedef struct {
    long batch[BATCH_AXES];
    long mn;  // Between the rows of A, or the columns of B.
    long k;
} MatrixStrides;

typedef struct {
    MatrixStrides a;
    MatrixStrides b;
    EpilogueLayout epilogue;
} Matmul;

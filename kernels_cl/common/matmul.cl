// Finding a matrix in the batch of a matmul.
#pragma once

#include "kernels_cl/common/epilogue.cl"
// After the type `real`, which it uses.
#include "kernels_cl/common/matmul.h"

FUNCTION index_t start_of_matrix(const MatrixStrides* strides, const GemmShape* gemm, int batch) {
    const GemmCoord corner = {batch, 0, 0};
    const Position at = position_of(gemm, corner);
    return at.group * (index_t)strides->batch[0] + at.spatial[0] * (index_t)strides->batch[1] +
           at.spatial[1] * (index_t)strides->batch[2];
}

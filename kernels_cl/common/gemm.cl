// From a GEMM's batch, row and column to a place in the views of its epilogue.
#pragma once

#include "kernels_cl/common/epilogue.cl"
#include "kernels_cl/common/gemm.h"

typedef struct {
    int batch;
    int m;
    int n;
} GemmCoord;

FUNCTION Position position_of(const GemmShape* gemm, GemmCoord coord) {
    Position at = decompose(coord.m, &gemm->rows);
    at.spatial[1] += divmod(&coord.batch, gemm->inner_batch[1]);
    at.spatial[0] += divmod(&coord.batch, gemm->inner_batch[0]);
    at.group = coord.batch;
    at.inner = coord.n;
    return at;
}

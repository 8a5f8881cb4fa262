// The inner loop of the CPU's convolutions: a tile of a matrix product, summed in registers.
//
// The right operand is a panel: PANEL columns, stored a row after another. Each step loads one row
// of it, and multiplies that by TILE_ROWS broadcast numbers of the left operand.
//
// Defined by the solver: TILE_ROWS and TILE_VECTORS, whose product must leave a few registers free.
#pragma once

#include "kernels_cl/cpu/vectors.cl"

#define PANEL (TILE_VECTORS * WIDTH)

// The step should be a constant, so that every address is a row's pointer and a displacement.
typedef struct {
    const float* const* rows;
    int depth_step;
} LeftOperand;

// Writes the first `vectors` of TILE_ROWS rows of sums, or adds to them if it `resumes`. That count
// should be a constant.
FUNCTION void multiply_tile(LeftOperand left, global const Vector* panel, int depth, int vectors,
                            Vector* sums, bool resumes) {
    Vector tile[TILE_ROWS * TILE_VECTORS];
    UNROLL
    for (int i = 0; i < TILE_ROWS * TILE_VECTORS; ++i) tile[i] = 0;

#pragma unroll 4
    for (long step = 0; step < depth; ++step) {
        UNROLL
        for (int row = 0; row < TILE_ROWS; ++row) {
            const Vector factor = left.rows[row][step * left.depth_step];
            UNROLL
            for (int i = 0; i < TILE_VECTORS; ++i) {
                if (i >= vectors) continue;
                tile[row * TILE_VECTORS + i] += factor * panel[step * TILE_VECTORS + i];
            }
        }
    }

    UNROLL
    for (int i = 0; i < TILE_ROWS * TILE_VECTORS; ++i) {
        if (i % TILE_VECTORS < vectors) sums[i] = resumes ? sums[i] + tile[i] : tile[i];
    }
}

// The same for a count that is not constant, as that of a last panel which the filters do not fill.
FUNCTION void multiply_any_tile(LeftOperand left, global const Vector* panel, int depth,
                                int vectors, Vector* sums, bool resumes) {
    UNROLL
    for (int count = 1; count <= TILE_VECTORS; ++count) {
        if (count == vectors) multiply_tile(left, panel, depth, count, sums, resumes);
    }
}

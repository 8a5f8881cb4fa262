// The inner loop of the CPU's convolutions: a tile of a matrix product, summed in registers.
//
// The right operand is a panel: PANEL columns, stored a row after another. Each step loads one row
// of it, and multiplies that by TILE_ROWS broadcast numbers of the left operand.
//
// Defined by the solver: TILE_ROWS and TILE_VECTORS, whose product must leave a few registers free.
#pragma once

#include "kernels_cl/cpu/vectors.cl"

#define PANEL (TILE_VECTORS * WIDTH)

// The steps should be constants, so that every address is one pointer and a displacement.
typedef struct {
    const float* first;
    int row_step;
    int depth_step;
} LeftOperand;

// Writes TILE_ROWS rows of PANEL sums, or adds to them if it `resumes`.
FUNCTION void multiply_tile(LeftOperand left, global const Vector* panel, int depth, Vector* sums,
                            bool resumes) {
    Vector tile[TILE_ROWS * TILE_VECTORS];
    UNROLL
    for (int i = 0; i < TILE_ROWS * TILE_VECTORS; ++i) tile[i] = 0;

#pragma unroll 4
    for (long step = 0; step < depth; ++step) {
        UNROLL
        for (int row = 0; row < TILE_ROWS; ++row) {
            const Vector factor = left.first[row * left.row_step + step * left.depth_step];
            UNROLL
            for (int i = 0; i < TILE_VECTORS; ++i) {
                tile[row * TILE_VECTORS + i] += factor * panel[step * TILE_VECTORS + i];
            }
        }
    }

    UNROLL
    for (int i = 0; i < TILE_ROWS * TILE_VECTORS; ++i) {
        sums[i] = resumes ? sums[i] + tile[i] : tile[i];
    }
}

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

// Sums that stay in registers. Each function takes how many `vectors` of a row count, which should
// be a constant: a last panel that the filters do not fill has fewer than TILE_VECTORS.
typedef Vector Tile[TILE_ROWS][TILE_VECTORS];

// clang-format off
#define FOR_EACH_SUM(row, i, vectors)                 \
    UNROLL for (int row = 0; row < TILE_ROWS; ++row)  \
        UNROLL for (int i = 0; i < TILE_VECTORS; ++i) if (i < (vectors))
// clang-format on

FUNCTION void multiply_tile(Tile tile, int vectors, LeftOperand left, const Vector* panel,
                            int depth) {
    FOR_EACH_SUM(row, i, vectors) tile[row][i] = 0;
#pragma unroll 4
    for (long step = 0; step < depth; ++step) {
        FOR_EACH_SUM(row, i, vectors) {
            tile[row][i] += left.rows[row][step * left.depth_step] * panel[step * TILE_VECTORS + i];
        }
    }
}

// Adds what keep_tile() wrote for the chunks before. Loaded first, those would delay the product.
FUNCTION void add_kept(Tile tile, int vectors, const Vector* kept) {
    FOR_EACH_SUM(row, i, vectors) tile[row][i] += kept[row * TILE_VECTORS + i];
}

FUNCTION void keep_tile(Tile tile, int vectors, Vector* kept) {
    FOR_EACH_SUM(row, i, vectors) kept[row * TILE_VECTORS + i] = tile[row][i];
}

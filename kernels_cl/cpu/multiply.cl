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

// Sums that stay in registers. Only the first `vectors` of each row count, which should be a
// constant too: a last panel that the filters do not fill has fewer than TILE_VECTORS.
typedef struct {
    Vector sums[TILE_ROWS][TILE_VECTORS];
    int vectors;
} Tile;

// clang-format off
#define FOR_EACH_SUM(tile, row, i)                    \
    UNROLL for (int row = 0; row < TILE_ROWS; ++row)  \
        UNROLL for (int i = 0; i < TILE_VECTORS; ++i) \
            if (i < (tile)->vectors)
// clang-format on

FUNCTION void multiply_tile(Tile* tile, LeftOperand left, const Vector* panel, int depth) {
    FOR_EACH_SUM(tile, row, i) tile->sums[row][i] = 0;
#pragma unroll 4
    for (long step = 0; step < depth; ++step) {
        FOR_EACH_SUM(tile, row, i) {
            const Vector factor = left.rows[row][step * left.depth_step];
            tile->sums[row][i] += factor * panel[step * TILE_VECTORS + i];
        }
    }
}

// Adds what keep_tile() wrote for the chunks before. Loaded first, those would delay the product.
FUNCTION void add_kept(Tile* tile, const Vector* kept) {
    FOR_EACH_SUM(tile, row, i) tile->sums[row][i] += kept[row * TILE_VECTORS + i];
}

FUNCTION void keep_tile(const Tile* tile, Vector* kept) {
    FOR_EACH_SUM(tile, row, i) kept[row * TILE_VECTORS + i] = tile->sums[row][i];
}

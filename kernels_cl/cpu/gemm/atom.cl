// The CPU's atom: a tile of a GEMM, accumulated in vector registers.
//
// B comes as a panel: PANEL columns, stored a row after another. Each k loads one row of it, and
// multiplies that by TILE_ROWS broadcast elements of A.
//
// Defined by the solver: TILE_ROWS and TILE_VECTORS, whose product must leave a few registers free.
#pragma once

#include "kernels_cl/cpu/vectors.cl"

#define PANEL (TILE_VECTORS * WIDTH)

// Each function takes how many `vectors` of a row count, which should be a constant: a last panel
// that N does not fill has fewer than TILE_VECTORS.
typedef Vector Tile[TILE_ROWS][TILE_VECTORS];

// clang-format off
#define FOR_EACH_ACCUMULATOR(row, i, vectors)         \
    UNROLL for (int row = 0; row < TILE_ROWS; ++row)  \
        UNROLL for (int i = 0; i < TILE_VECTORS; ++i) if (i < (vectors))
// clang-format on

// Runs the statement after it once, with a count of vectors as the compile-time constant `fixed`.
// clang-format off
#define WITH_CONSTANT_VECTORS(fixed, vectors) \
    UNROLL for (int fixed = 1; fixed <= TILE_VECTORS; ++fixed) if (fixed == (vectors))
// clang-format on

// Where a row has its k. One load of a listed offset serves the whole tile, and lets a
// convolution's taps read the same elements, with no im2col. A program whose rows have a constant
// stride defines K_STRIDE, and needs no list.
#ifdef K_STRIDE
#define OFFSET_OF_K(offsets, k) ((k) * K_STRIDE)
#else
#define OFFSET_OF_K(offsets, k) (offsets)[k]
#endif

// Unless `ahead` is null, a quarter of a chunk of a panel is prefetched from there on.
FUNCTION void multiply_tile(Tile tile, int vectors, const float* const* rows,
                            const index_t* k_offsets, const Vector* panel, int k_count,
                            const float* ahead) {
    FOR_EACH_ACCUMULATOR(row, i, vectors) tile[row][i] = 0;
#pragma unroll 4
    for (long k = 0; k < k_count; ++k) {
        const index_t offset = OFFSET_OF_K(k_offsets, k);
        if (ahead) PREFETCH(ahead, k * PANEL, 2);
        FOR_EACH_ACCUMULATOR(row, i, vectors)
        tile[row][i] += rows[row][offset] * panel[k * TILE_VECTORS + i];
    }
}

// Adds what spill_tile() wrote for the chunks before. Loaded first, those would delay the multiply.
FUNCTION void add_spilled(Tile tile, int vectors, const Vector* spilled) {
    FOR_EACH_ACCUMULATOR(row, i, vectors) tile[row][i] += spilled[row * TILE_VECTORS + i];
}

FUNCTION void spill_tile(Tile tile, int vectors, Vector* spilled) {
    FOR_EACH_ACCUMULATOR(row, i, vectors) spilled[row * TILE_VECTORS + i] = tile[row][i];
}

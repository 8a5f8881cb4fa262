// A group's tile of a GEMM, and how its threads share the loading of its two operands.
//
// Defined by the solver: THREADS, TILE_M, TILE_N, TILE_K and SLAB_ROWS. For A and for B: _ALONG_K,
// which says that neighbours in memory run along K, and _WIDTH, the elements of one access (1, or
// 16 bytes).
#pragma once

#include "kernels_cl/portable/gemm/store.cl"

// The same code loads and stages both operands. These constants, which fold away, tell them apart.
// An operand's "mn" is its axis other than K: the rows of A, or the columns of B.
typedef struct {
    bool is_a;
    int mn_length;
    bool along_k;
    int width;
} Operand;

FUNCTION Operand operand_a() {
    const Operand operand = {true, TILE_M, A_ALONG_K, A_WIDTH};
    return operand;
}

FUNCTION Operand operand_b() {
    const Operand operand = {false, TILE_N, B_ALONG_K, B_WIDTH};
    return operand;
}

#define ACCESSES_PER_THREAD(mn_length, width) \
    (((mn_length) * TILE_K / (width) + THREADS - 1) / THREADS)

// Where in the tile an access starts. A thread makes the same accesses in every step.
typedef struct {
    bool exists;  // A small tile has fewer accesses than there are threads.
    int mn;
    int k;
} Access;

FUNCTION Access access_of(Operand operand, int turn) {
    const uint index = (uint)local_id() * operand.width;
    const uint extent = operand.along_k ? TILE_K : operand.mn_length;
    const int along = (int)(index % extent);
    const int across = (int)(index / extent + turn * (THREADS * operand.width / extent));
    const int tile_size = operand.mn_length * TILE_K;
    const Access access = {tile_size >= THREADS * operand.width || (int)index < tile_size,
                           operand.along_k ? across : along, operand.along_k ? along : across};
    return access;
}

// The accumulators leave through local memory, SLAB_ROWS rows at a time. So neighbouring threads
// write neighbouring outputs however the atom spreads them over registers, and the epilogue's code
// exists once, and not once for each register.
//
// A slab runs the same way as the output, and is padded against bank conflicts.
#define SLAB_WIDTH (OUTPUT_ALONG_N ? TILE_N : SLAB_ROWS)

typedef struct __attribute__((aligned(16))) {
    Accumulator values[SLAB_ROWS * TILE_N / SLAB_WIDTH][SLAB_WIDTH + 4];
} Slab;

// Offers an accumulator, by its place in the tile, to slab number `part`.
FUNCTION void put_in_slab(LOCAL Slab* slab, int part, int m, int n, Accumulator value) {
    if ((uint)m / SLAB_ROWS != (uint)part) return;
    const int row = (int)((uint)m % SLAB_ROWS);
    slab->values[OUTPUT_ALONG_N ? row : n][OUTPUT_ALONG_N ? n : row] = value;
}

FUNCTION void store_slab(LOCAL const Slab* slab, const Epilogue* epilogue, const GemmShape* gemm,
                         GemmCoord corner, GLOBAL float* partials) {
    NO_UNROLL
    for (uint index = local_id() * OUTPUT_WIDTH; index < SLAB_ROWS * TILE_N;
         index += THREADS * OUTPUT_WIDTH) {
        const int across = (int)(index / SLAB_WIDTH);
        const int along = (int)(index % SLAB_WIDTH);
        const GemmCoord coord = {corner.batch, corner.m + (OUTPUT_ALONG_N ? across : along),
                                 corner.n + (OUTPUT_ALONG_N ? along : across)};
        if (coord.m >= gemm->rows.count || coord.n >= gemm->n) continue;

        Result values[OUTPUT_WIDTH];
        UNROLL
        for (int i = 0; i < OUTPUT_WIDTH; ++i) values[i] = slab->values[across][along + i];
        store_accumulators(epilogue, gemm, coord, values, partials);
    }
}

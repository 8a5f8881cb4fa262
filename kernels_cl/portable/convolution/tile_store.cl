// Stores a tile of sums. They pass through local memory, a slab of rows at a time, so that
// neighbouring threads write neighbouring outputs however the multiply spread them over registers,
// and so that the epilogue's code exists once and not once for each register.
//
// Defined by the solver: SLAB_ROWS.
#pragma once

#include "kernels_cl/common/gemm.cl"

#define SLAB_COUNT (TILE_ROWS / SLAB_ROWS)

// A slab runs the same way as the output. Its lines are padded against bank conflicts.
#define SLAB_LINE (OUTPUT_ALONG_FILTERS ? TILE_FILTERS : SLAB_ROWS)
#define SLAB_PITCH (SLAB_LINE + 4)

typedef struct __attribute__((aligned(16))) {
    float sums[SLAB_ROWS * TILE_FILTERS / SLAB_LINE][SLAB_PITCH];
} Slab;

// Offers a sum, by its place in the tile, to slab number `part`.
FUNCTION void put_sum(LOCAL Slab* slab, int part, int row, int filter, float sum) {
    if ((uint)row / SLAB_ROWS != (uint)part) return;
    const int slab_row = (int)((uint)row % SLAB_ROWS);
    slab->sums[OUTPUT_ALONG_FILTERS ? slab_row : filter][OUTPUT_ALONG_FILTERS ? filter : slab_row] =
        sum;
}

FUNCTION void store_slab(LOCAL const Slab* slab, const Epilogue* epilogue, const Gemm* gemm,
                         Cell corner, GLOBAL float* partials) {
    const Correlation* shape = epilogue->shape;
    NO_UNROLL
    for (uint index = local_id() * OUTPUT_RUN; index < SLAB_ROWS * TILE_FILTERS;
         index += THREADS * OUTPUT_RUN) {
        const int line = (int)(index / SLAB_LINE);
        const int along = (int)(index % SLAB_LINE);
        const Cell cell = {corner.group, corner.row + (OUTPUT_ALONG_FILTERS ? line : along),
                           corner.filter + (OUTPUT_ALONG_FILTERS ? along : line)};
        if (cell.row >= gemm->rows.count || cell.filter >= shape->filters) continue;

        real sums[OUTPUT_RUN];
        UNROLL
        for (int i = 0; i < OUTPUT_RUN; ++i) sums[i] = slab->sums[line][along + i];
        if (gemm->splits > 1) {
            store_values(TYPE_F32, partials, partial_index(shape, gemm, group_id(2), cell), sums);
        } else {
            store_run(epilogue, gemm, cell, sums);
        }
    }
}

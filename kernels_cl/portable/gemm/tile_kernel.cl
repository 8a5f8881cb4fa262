// The body of a GEMM kernel for any GPU: which tile a group computes, and its local memory.
//
// An operator's kernel defines its loader (mainloop.cl), and then includes this file. After its
// own, its parameters are those that TiledGemm::append gives, as in matmul/tiles.cl.
//
// With HAS_PHASES, the launch computes several GEMMs, which the grid's second axis counts and the
// operator's kernel tells apart. Its third axis then goes on where the first ends, and together
// they cover the largest of those GEMMs.
//
// Defined by the solver: DIES and HAS_PHASES.
#pragma once

#include "kernels_cl/portable/gemm/declarations.cl"
#include "kernels_cl/portable/gemm/mainloop.cl"
#include "kernels_cl/portable/gemm/tile_order.h"
#include "kernels_cl/portable/gemm/tile_store.cl"

typedef union {
    MainloopMemory loading;
    StoreMemory storing;
} TileMemory;

// The hardware deals neighbouring groups to different dies, each with its own cache. Numbering the
// groups die by die gives each cache one range of tiles.
FUNCTION int number_of_group() {
    const uint group = group_id(0);
    const uint count = group_count(0);
    const uint earlier = HAS_PHASES ? group_id(2) * count : 0;
    return (int)(earlier + group % DIES * (count / DIES) + min(group % DIES, count % DIES) +
                 group / DIES);
}

FUNCTION Tile tile_at(int number, const GemmShape* gemm, const TileOrder* order) {
    int column = divmod(&number, order->panel_columns);
    const int row = divmod(&number, order->rows);
    column += divmod(&number, order->panels) * (int)order->panel_columns.value;
    const int batch = divmod(&number, order->batch);
    const int first_k = number * gemm->k_per_split;
    const Tile tile = {{batch, row * TILE_M, column * TILE_N},
                       number,
                       first_k,
                       min(gemm->k_per_split, gemm->k - first_k)};
    return tile;
}

FUNCTION void compute_tile(LOCAL TileMemory* memory, Loader* loader, const GemmShape* gemm,
                           const TileOrder* order, GLOBAL const void* a, GLOBAL const void* b,
                           const Epilogue* epilogue, GLOBAL float* partials) {
    Tile tile = tile_at(number_of_group(), gemm, order);
    // Phases have no splits, so a group that seems to be in a second one is past the last tile.
    if (HAS_PHASES && (tile.split > 0 || tile.corner.m >= gemm->rows.count)) return;
    Accumulators acc = ZERO_ACCUMULATORS;
    if (!HAS_PHASES || tile.k_length > 0) {
        run_mainloop(&acc, &memory->loading, loader, &tile, a, b);
    } else {
        await_earlier_kernels();
    }
#if RESIDENT_GROUPS && (OUTPUT_ALONG_N || !SPLITS_K)
    // Under a launch bound, NVIDIA's assembler spills to keep the tile's coordinates through the
    // mainloop, so an opaque zero makes it compute them again. A kernel that stores partial sums
    // along M is the exception, and spills only if it computes them again.
    int zero = 0;
    asm volatile("" : "+r"(zero));
    tile = tile_at(number_of_group() + zero, gemm, order);
#endif
    store_tile(&memory->storing, &acc, &tile, gemm, epilogue, partials);
}

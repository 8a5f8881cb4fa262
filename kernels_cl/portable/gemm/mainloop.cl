// The mainloop for any GPU. A group computes one tile, and each step multiplies one stage of local
// memory while the next is fetched into registers. With a STAGE_COUNT of 1, the next must then wait
// for every wave to have finished.
//
// An atom comes first in the program (fma_atom.cl, or warp_tile.cl on a matrix instruction):
//
//   Stage, Accumulators                   one step's operands, and a thread's share of the tile
//   stage_access(stage, operand, access, bits)
//   multiply_stage(acc, stage)
//   put_accumulators(slab, part, acc)
//
// The operator's kernel supplies a loader, and then includes this file:
//
//   Loader, LoaderTables                  its state in registers, and in local memory
//   locate_tile(loader, tables, corner)   comes once
//   locate_step(loader, tables, step, k)  comes a barrier before the step's loads
//   load_access(loader, tables, operand, access, step, k), which gives zeros past the end of K
//
// The tables must fit what local_bytes() in core/ops/gemm/tiles.cpp allows. After its own, the
// kernel's parameters are those that Atom::append gives, as in matmul/tiles.cl.
//
// Defined by the solver: STAGE_COUNT, and STEP_ADDITIONS, which a step makes to each accumulator.
#pragma once

#include "kernels_cl/common/promotion.cl"
#include "kernels_cl/portable/gemm/tile.cl"

#define LAST_STAGE (STAGE_COUNT - 1)
#define A_ACCESSES ACCESSES_PER_THREAD(TILE_M, A_WIDTH)
#define B_ACCESSES ACCESSES_PER_THREAD(TILE_N, B_WIDTH)

// An atom may ask for other launch bounds.
#ifndef TILE_KERNEL
#define TILE_KERNEL KERNEL
#endif

typedef struct {
    LoaderTables tables;
    union {
        Stage stages[STAGE_COUNT];
        Slab slab;
    } tiles;
} TileMemory;

FUNCTION void fetch(Bits* fetched, int count, Operand operand, const Loader* loader,
                    LOCAL const LoaderTables* tables, int step, int k) {
    UNROLL
    for (int turn = 0; turn < count; ++turn) {
        const Access access = access_of(operand, turn);
        if (access.exists) fetched[turn] = load_access(loader, tables, operand, access, step, k);
    }
}

FUNCTION void stage_fetched(const Bits* fetched, int count, Operand operand, LOCAL Stage* stage) {
    UNROLL
    for (int turn = 0; turn < count; ++turn) {
        const Access access = access_of(operand, turn);
        if (access.exists) stage_access(stage, operand, access, fetched[turn]);
    }
}

// The grid is tiles, with the columns fastest, by the batch, by the splits.
FUNCTION void compute_tile(LOCAL TileMemory* memory, Loader* loader, const GemmShape* gemm,
                           FastDivmod column_tiles, const Epilogue* epilogue,
                           GLOBAL float* partials) {
    int row_tile = group_id(0);
    const int column_tile = divmod(&row_tile, column_tiles);
    const GemmCoord corner = {group_id(1), row_tile * TILE_M, column_tile * TILE_N};
    const int first_k = group_id(2) * gemm->k_per_split;
    const int steps = (min(gemm->k_per_split, gemm->k - first_k) + TILE_K - 1) / TILE_K;

    Accumulators acc = {{{0}}};
    PROMOTER(promoter, acc);
    locate_tile(loader, &memory->tables, corner);
    locate_step(loader, &memory->tables, 0, first_k);
    group_barrier();

    // Each turn fetches one step and multiplies the one before, so there is one turn more.
    FOR_EACH_STEP(step, steps + 1, &promoter, STEP_ADDITIONS) {
        const int k = first_k + step * TILE_K;
        Bits a[A_ACCESSES];
        Bits b[B_ACCESSES];
        if (step < steps) {
            fetch(a, A_ACCESSES, operand_a(), loader, &memory->tables, step, k);
            fetch(b, B_ACCESSES, operand_b(), loader, &memory->tables, step, k);
        }
        locate_step(loader, &memory->tables, step + 1, k + TILE_K);
        if (step > 0) multiply_stage(&acc, &memory->tiles.stages[(step - 1) & LAST_STAGE]);
        if (STAGE_COUNT == 1) group_barrier();
        if (step < steps) {
            stage_fetched(a, A_ACCESSES, operand_a(), &memory->tiles.stages[step & LAST_STAGE]);
            stage_fetched(b, B_ACCESSES, operand_b(), &memory->tiles.stages[step & LAST_STAGE]);
        }
        group_barrier();
    }
    restore_totals(&promoter);

    NO_UNROLL
    for (int part = 0; part < TILE_M / SLAB_ROWS; ++part) {
        put_accumulators(&memory->tiles.slab, part, &acc);
        group_barrier();
        const GemmCoord slab_corner = {corner.batch, corner.m + part * SLAB_ROWS, corner.n};
        store_slab(&memory->tiles.slab, epilogue, gemm, slab_corner, partials);
        group_barrier();
    }
}

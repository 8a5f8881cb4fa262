// The mainloop for any GPU. Each step multiplies one stage of local memory while later steps'
// operands are on their way. An atom that can copies them directly, STAGE_COUNT - 1 steps ahead.
// Otherwise they are loaded into registers, and wait there for a whole step until they are staged.
//
// An atom comes first in the program (fma_atom.cl, or warp_tile.cl on a matrix instruction):
//
//   Stage, Accumulators      one step's operands, and a thread's share of the tile
//   HOLDS_ORIGINS            whether a thread has registers to spare for the loader's origins
//   stage_access(stage, operand, access, bits)
//   multiply_stage(acc, stage)
//   fill_slab(slab, number, acc), across_in_tile(number, across)
//
// It may also define TILE_KERNEL for other launch bounds, ZERO_ACCUMULATORS, load_source(buffer,
// source, width) for another load, and PREFETCHES_FRAGMENTS (warp_tile.cl). With COPIES_ASYNC it
// has copy_access(stage, operand, access, buffer, source), and the functions of cp_async.cl.
//
// The operator's kernel supplies a loader:
//
//   Loader, LoaderTables                       its state in registers, and in local memory
//   Origin                                     what it knows of one row of A or column of B
//   locate_tile(loader, tables, tile)          comes once, a barrier before the rest
//   origin_of(loader, tables, operand, mn)
//   source_of(loader, tables, operand, origin, step_k, k)
//   locate_next(loader, tables, step_k)        comes a barrier before the next step's loads
//
// A step starts at step_k, counted from the tile's first k, and the k of an access counts from
// there. The tables must fit what tile_layout.cpp allows for them in core/ops/gemm.
//
// Defined by the solver: COPIES_ASYNC; STAGE_COUNT, which without that is 1 or 2; and
// STEP_ADDITIONS, which a step makes to each accumulator.
#pragma once

#include "kernels_cl/common/promotion.cl"
#include "kernels_cl/portable/gemm/feed.cl"

STATIC_ASSERT(THREADS >= TILE_N, "each column has a thread");
STATIC_ASSERT(TILE_M <= THREADS * A_WIDTH, "one turn of accesses covers all rows");

// How many steps the multiply is behind the filling of the stages.
#define LAG (STAGE_COUNT - 1)

typedef struct {
    Stage stages[STAGE_COUNT];
    LoaderTables tables;
} MainloopMemory;

typedef struct {
    LOCAL MainloopMemory* memory;
    Loader* loader;
    Feed a, b;
    int steps;
} Mainloop;

FUNCTION LOCAL Stage* stage_of(const Mainloop* loop, int step) {
    return &loop->memory->stages[(uint)step % STAGE_COUNT];
}

FUNCTION void load_step(Mainloop* loop, int step) {
    LOCAL LoaderTables* tables = &loop->memory->tables;
    locate_next(loop->loader, tables, step * TILE_K);
    start_loads(&loop->a, operand_a(), loop->loader, tables, step * TILE_K, stage_of(loop, step));
    start_loads(&loop->b, operand_b(), loop->loader, tables, step * TILE_K, stage_of(loop, step));
}

FUNCTION void fill_stage(Mainloop* loop, int step) {
#if COPIES_ASYNC
    if (step < loop->steps) load_step(loop, step);
    commit_copies();
#else
    if (LAG && step >= loop->steps) return;
    stage_loaded(&loop->a, operand_a(), stage_of(loop, step));
    stage_loaded(&loop->b, operand_b(), stage_of(loop, step));
    // Some of AMD's compilers wait for all loads at a barrier, so the multiply must come first.
    if (!LAG) group_barrier();
    // Left alone, a compiler saves registers by putting loads off until they are staged. This
    // branch prevents that.
    if (step + 1 < loop->steps) load_step(loop, step + 1);
#endif
}

// Waits until the oldest stage is full, and every wave has left the one before.
FUNCTION void await_stage() {
#if COPIES_ASYNC
    await_copies_but(LAG - 1);
#endif
    group_barrier();
}

// Leaves the loads as far ahead of the first multiply as they are of all the others.
FUNCTION void fill_pipeline(Mainloop* loop) {
    if (!COPIES_ASYNC) load_step(loop, 0);
    NO_UNROLL
    for (int step = 0; step < LAG; ++step) {
        if (step > 0 || !COPIES_ASYNC) group_barrier();  // For locate_next.
        fill_stage(loop, step);
    }
    if (LAG) await_stage();
}

FUNCTION void take_steps(Mainloop* loop, Accumulators* acc) {
    PROMOTER(promoter, *acc);
#if PREFETCHES_FRAGMENTS && LAG
    // The barrier comes before a step's last k-block is multiplied, which then hides the reading of
    // the next step's first. After the last step, that k-block is never used.
    KBlock block = read_k_block(stage_of(loop, 0), 0);
    FOR_EACH_STEP(step, loop->steps, &promoter, STEP_ADDITIONS) {
        fill_stage(loop, step + LAG);
        UNROLL
        for (int k = FRAGMENT_K; k < TILE_K; k += FRAGMENT_K)
            multiply_and_replace(acc, &block, stage_of(loop, step), k);
        await_stage();
        multiply_and_replace(acc, &block, stage_of(loop, step + 1), 0);
    }
    group_barrier();
#else
    FOR_EACH_STEP(step, loop->steps, &promoter, STEP_ADDITIONS) {
        fill_stage(loop, step + LAG);
        compiler_fence();
        multiply_stage(acc, stage_of(loop, step));
        compiler_fence();
        await_stage();
    }
#endif
    restore_totals(&promoter);
}

FUNCTION void run_mainloop(Accumulators* acc, LOCAL MainloopMemory* memory, Loader* loader,
                           const Tile* tile, GLOBAL const void* a, GLOBAL const void* b) {
    Mainloop loop;
    loop.memory = memory;
    loop.loader = loader;
    loop.a.buffer = a;
    loop.b.buffer = b;
    // An empty K takes a step of zeros, or the compiler would clear the accumulators twice.
    loop.steps = max(tile->k_length - 1, 0) / TILE_K + 1;
    locate_tile(loader, &memory->tables, tile);
    group_barrier();
    hold_origins(&loop.a, operand_a(), loader, &memory->tables);
    hold_origins(&loop.b, operand_b(), loader, &memory->tables);
    await_earlier_kernels();
    fill_pipeline(&loop);
    take_steps(&loop, acc);
}

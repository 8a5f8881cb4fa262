// The mainloop for any GPU. A group computes one tile, and each step multiplies one stage of local
// memory while a later step's operands are on their way to another. They travel through registers,
// unless the atom can copy them directly. With a STAGE_COUNT of 1, they wait in those registers
// until every wave has finished its multiply.
//
// An atom comes first in the program (fma_atom.cl, or warp_tile.cl on a matrix instruction):
//
//   Stage, Accumulators      one step's operands, and a thread's share of the tile
//   HOLDS_ORIGINS            whether a thread has registers to spare for the loader's origins
//   stage_access(stage, operand, access, bits)
//   multiply_stage(acc, stage)
//   fill_slab(slab, number, acc), across_in_tile(number, across)
//
// It may also define TILE_KERNEL for other launch bounds, ZERO_ACCUMULATORS, and
// load_source(buffer, source, width) for another load. With COPIES_ASYNC it has copy_access(stage,
// operand, access, buffer, source), commit_copies() and await_copies_but(batches).
//
// The operator's kernel supplies a loader, and then includes this file:
//
//   Loader, LoaderTables                       its state in registers, and in local memory
//   Origin                                     what it knows of one row of A or column of B
//   locate_tile(loader, tables, tile)          comes once, a barrier before the rest
//   origin_of(loader, tables, operand, mn)
//   source_of(loader, tables, operand, origin, step_k, k)
//   locate_next(loader, tables, step_k)        comes a barrier before the next step's loads
//
// A step starts at step_k, counted from the tile's first k, and the k of an access counts from
// there.
//
// The tables must fit what tile_layout.cpp allows for them in core/ops/gemm. After its own, the
// kernel's parameters are those that TiledGemm::append gives, as in matmul/tiles.cl.
//
// Defined by the solver: STAGE_COUNT; COPIES_ASYNC; DIES; LARGE_LOCAL_BYTES, which is 0 unless the
// tile needs such storage; and STEP_ADDITIONS, which a step makes to each accumulator.
#pragma once

#include "kernels_cl/common/promotion.cl"
#include "kernels_cl/portable/gemm/tile.cl"
#include "kernels_cl/portable/gemm/tile_order.h"
#include "kernels_cl/portable/gemm/tile_store.cl"

#define A_ACCESSES ACCESSES_PER_THREAD(TILE_M, A_WIDTH)
#define B_ACCESSES ACCESSES_PER_THREAD(TILE_N, B_WIDTH)
#define MOST_ACCESSES (A_ACCESSES > B_ACCESSES ? A_ACCESSES : B_ACCESSES)

// How many steps the loads are ahead of the multiply.
#define LOOKAHEAD (STAGE_COUNT > 1 ? STAGE_COUNT - 1 : 1)

#ifndef TILE_KERNEL
#define TILE_KERNEL KERNEL
#endif

#ifndef ZERO_ACCUMULATORS
#define ZERO_ACCUMULATORS \
    {                     \
        {{0}}             \
    }
#endif

#ifndef load_source
#define load_source(buffer, source, width) \
    load_or_zeros((source).exists, ELEMENT_TYPE, buffer, (source).offset, width)
#endif

// The hardware deals neighbouring groups to different dies, each with its own cache. Numbering the
// groups die by die gives each cache one range of tiles.
FUNCTION int number_of_group() {
    const uint group = group_id(0);
    const uint count = group_count(0);
    return (int)(group % DIES * (count / DIES) + min(group % DIES, count % DIES) + group / DIES);
}

FUNCTION Tile own_tile(const GemmShape* gemm, const TileOrder* order) {
    int number = number_of_group();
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

// What a thread keeps of one operand. The origins that it does not use fold away.
typedef struct {
    GLOBAL const void* buffer;
    Origin origins[MOST_ACCESSES];
} Feed;

FUNCTION int accesses_of(Operand operand) {
    return operand.is_a ? A_ACCESSES : B_ACCESSES;
}

// A thread that gathers elements along K meets too many rows to keep their origins in registers.
FUNCTION bool holds_origins(Operand operand) {
    return HOLDS_ORIGINS && (operand.width > 1 || !operand.along_k);
}

// cp.async moves no fewer than 4 bytes, and gains nothing with so few.
FUNCTION bool is_copied_directly(Operand operand) {
    return COPIES_ASYNC && operand.width > 1;
}

FUNCTION void hold_origins(Feed* feed, Operand operand, const Loader* loader,
                           LOCAL const LoaderTables* tables) {
    UNROLL
    for (int turn = 0; turn < accesses_of(operand); ++turn) {
        const Access access = access_of(operand, turn);
        if (holds_origins(operand))
            feed->origins[turn] = origin_of(loader, tables, operand, access.exists ? access.mn : 0);
    }
}

FUNCTION void fetch(Bits* fetched, const Feed* feed, Operand operand, const Loader* loader,
                    LOCAL const LoaderTables* tables, int k, LOCAL Stage* stage) {
    // A direct copy may write any local memory, as far as the compiler knows, so it would read the
    // tables again after each one.
    Source sources[MOST_ACCESSES];
    UNROLL
    for (int turn = 0; turn < accesses_of(operand); ++turn) {
        const Access access = access_of(operand, turn);
        if (!access.exists) continue;
        const Origin origin = holds_origins(operand)
                                  ? feed->origins[turn]
                                  : origin_of(loader, tables, operand, access.mn);
        sources[turn] = source_of(loader, tables, operand, origin, k, access.k);
        if (!is_copied_directly(operand))
            fetched[turn] = load_source(feed->buffer, sources[turn], operand.width);
    }
#if COPIES_ASYNC
    UNROLL
    for (int turn = 0; turn < accesses_of(operand); ++turn) {
        const Access access = access_of(operand, turn);
        if (access.exists && is_copied_directly(operand))
            copy_access(stage, operand, access, feed->buffer, sources[turn]);
    }
#endif
}

FUNCTION void stage_fetched(const Bits* fetched, Operand operand, LOCAL Stage* stage) {
    UNROLL
    for (int turn = 0; turn < accesses_of(operand); ++turn) {
        const Access access = access_of(operand, turn);
        if (access.exists && !is_copied_directly(operand))
            stage_access(stage, operand, access, fetched[turn]);
    }
}

// Loads one step, and meanwhile multiplies the one that is LOOKAHEAD behind it.
FUNCTION void take_step(int step, bool loads, bool multiplies, const Feed* a, const Feed* b,
                        const Loader* loader, LOCAL LoaderTables* tables, LOCAL Stage* stages,
                        Accumulators* acc) {
    LOCAL Stage* stage = &stages[(uint)step % STAGE_COUNT];
    Bits of_a[A_ACCESSES];
    Bits of_b[B_ACCESSES];
    if (loads) {
        locate_next(loader, tables, step * TILE_K);
        fetch(of_a, a, operand_a(), loader, tables, step * TILE_K, stage);
        fetch(of_b, b, operand_b(), loader, tables, step * TILE_K, stage);
    }
    if (multiplies) {
        compiler_fence();
        multiply_stage(acc, &stages[(uint)(step - LOOKAHEAD) % STAGE_COUNT]);
        compiler_fence();
    }
    if (STAGE_COUNT == 1) group_barrier();
    if (loads) {
        stage_fetched(of_a, operand_a(), stage);
        stage_fetched(of_b, operand_b(), stage);
    }
#if COPIES_ASYNC
    commit_copies();
    await_copies_but(LOOKAHEAD - 1);
#endif
    group_barrier();
}

FUNCTION void run_mainloop(Accumulators* acc, const Tile* tile, Loader* loader, Feed* a, Feed* b,
                           LOCAL LoaderTables* tables, LOCAL Stage* stages) {
    PROMOTER(promoter, *acc);
    locate_tile(loader, tables, tile);
    group_barrier();
    hold_origins(a, operand_a(), loader, tables);
    hold_origins(b, operand_b(), loader, tables);

    // An empty K takes a step of zeros, or the compiler would clear the accumulators twice.
    const int steps = max(tile->k_length - 1, 0) / TILE_K + 1;
    // Left alone, a compiler saves registers by putting the loads off until they are staged.
#if IS_AMD
    // The fences prevent that. Past the end of K the loads give zeros, and touch no memory.
    NO_UNROLL
    for (int step = 0; step < LOOKAHEAD; ++step)
        take_step(step, true, false, a, b, loader, tables, stages, acc);
    FOR_EACH_STEP(step, steps, &promoter, STEP_ADDITIONS) {
        take_step(step + LOOKAHEAD, true, true, a, b, loader, tables, stages, acc);
    }
#else
    // The branches of the first and the last steps prevent that.
    FOR_EACH_STEP(step, steps + LOOKAHEAD, &promoter, STEP_ADDITIONS) {
        take_step(step, step < steps, step >= LOOKAHEAD, a, b, loader, tables, stages, acc);
    }
#endif
    restore_totals(&promoter);
}

typedef union {
    struct {
        Stage stages[STAGE_COUNT];
        LoaderTables tables;
    } loading;
    StoreMemory storing;
} TileMemory;

// Declares a pointer to a kernel's TileMemory.
#if LARGE_LOCAL_BYTES
STATIC_ASSERT(sizeof(TileMemory) <= LARGE_LOCAL_BYTES, "the host must allow for all of it");
#define TILE_MEMORY(name)                                   \
    LARGE_LOCAL_STORAGE(name##_storage, LARGE_LOCAL_BYTES); \
    LOCAL TileMemory* name = (LOCAL TileMemory*)name##_storage
#else
#define TILE_MEMORY(name)                    \
    LOCAL_STORAGE TileMemory name##_storage; \
    LOCAL TileMemory* name = &name##_storage
#endif

FUNCTION void compute_tile(LOCAL TileMemory* memory, Loader* loader, const GemmShape* gemm,
                           const TileOrder* order, GLOBAL const void* a, GLOBAL const void* b,
                           const Epilogue* epilogue, GLOBAL float* partials) {
    const Tile tile = own_tile(gemm, order);
    Accumulators acc = ZERO_ACCUMULATORS;
    Feed of_a, of_b;
    of_a.buffer = a;
    of_b.buffer = b;
    run_mainloop(&acc, &tile, loader, &of_a, &of_b, &memory->loading.tables,
                 memory->loading.stages);
    store_tile(&memory->storing, &acc, &tile, gemm, epilogue, partials);
}

// A convolution as an implicit matrix product: loaders, a multiply and a store. A group computes
// one tile. Each step multiplies one stage of local memory while the next is fetched into
// registers. With a STAGE_COUNT of 1, the next must then wait for every wave to have finished.
//
// The file that includes this one supplies the multiply:
//
//   Stage, Sums                         one step's tiles, and a thread's share of the product
//   stage_chunk(stage, operand, chunk, bits)
//   clear_sums(sums)
//   multiply_stage(sums, stage)
//   put_sums(slab, part, sums)
//
// Defined by the solver: STEP_ADDITIONS, which a step makes to each accumulator.
#pragma once

#include "kernels_cl/portable/convolution/tile_loader.cl"
#include "kernels_cl/portable/convolution/tile_store.cl"

typedef float Accumulator;
#include "kernels_cl/common/promotion.cl"

#define LAST_STAGE (STAGE_COUNT - 1)

typedef struct {
    PlaceTables tables;
    union {
        Stage stages[STAGE_COUNT];
        Slab slab;
    } tiles;
} TileMemory;

FUNCTION void stage_fetched(LOCAL Stage* stage, const Fetched* fetched) {
    UNROLL
    for (int turn = 0; turn < CHUNKS_PER_THREAD(TILE_ROWS, INPUT_RUN); ++turn) {
        const Chunk chunk = chunk_of(input_operand(), turn);
        if (chunk.exists) stage_chunk(stage, input_operand(), chunk, fetched->input[turn]);
    }
    UNROLL
    for (int turn = 0; turn < CHUNKS_PER_THREAD(TILE_FILTERS, WEIGHTS_RUN); ++turn) {
        const Chunk chunk = chunk_of(weights_operand(), turn);
        if (chunk.exists) stage_chunk(stage, weights_operand(), chunk, fetched->weights[turn]);
    }
}

#ifndef TILE_KERNEL
#define TILE_KERNEL KERNEL
#endif

TILE_KERNEL(THREADS)
convolve_tile(const Correlation shape, const Gemm gemm, BUFFER(const void, input),
              BUFFER(const void, weights), BUFFER(float, partials), EPILOGUE_PARAMETERS) {
    LOCAL_STORAGE TileMemory memory;
    int row_tile = group_id(0);
    const int filter_tile = take_digit(&row_tile, gemm.filter_tiles);
    const Cell corner = {group_id(1), row_tile * TILE_ROWS, filter_tile * TILE_FILTERS};
    const int first_depth = group_id(2) * gemm.depth_per_split;
    const int steps =
        (min(gemm.depth_per_split, gemm.depth.count - first_depth) + TILE_DEPTH - 1) / TILE_DEPTH;

    Sums sums;
    clear_sums(&sums);
    PROMOTER(promoter, sums);
    tabulate_lines(&memory.tables, &shape, &gemm, corner);
    tabulate_depths(&memory.tables, &shape, &gemm, 0, first_depth);
    group_barrier();

    // Each turn fetches one step and multiplies the one before, so there is one more turn than
    // steps.
    FOR_EACH_STEP(step, steps + 1, &promoter, STEP_ADDITIONS) {
        Fetched fetched;
        if (step < steps)
            fetch(&fetched, &memory.tables, &shape, START_OF(input), START_OF(weights), step);
        tabulate_depths(&memory.tables, &shape, &gemm, step + 1, first_depth);
        if (step > 0) multiply_stage(&sums, &memory.tiles.stages[(step - 1) & LAST_STAGE]);
        if (STAGE_COUNT == 1) group_barrier();
        if (step < steps) stage_fetched(&memory.tiles.stages[step & LAST_STAGE], &fetched);
        group_barrier();
    }
    restore_sums(&promoter);

    const Epilogue epilogue = EPILOGUE_OF(&shape);
    NO_UNROLL
    for (int part = 0; part < SLAB_COUNT; ++part) {
        put_sums(&memory.tiles.slab, part, &sums);
        group_barrier();
        const Cell slab_corner = {corner.group, corner.row + part * SLAB_ROWS, corner.filter};
        store_slab(&memory.tiles.slab, &epilogue, &gemm, slab_corner, START_OF(partials));
        group_barrier();
    }
}

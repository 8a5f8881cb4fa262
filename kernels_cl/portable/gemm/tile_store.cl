// Stores a tile's accumulators, a slab (tile.cl) at a time. Where they run along N, a thread
// stays at the same columns in all its turns.
//
// Defined by the solver: SPLITS_K, for partial sums alone; or else FOLDS, for the folded epilogue
// alone, with ROUNDS_FIRST (rounded_slab.cl) and what register_store.cl needs. With neither, a
// program has the general epilogue and partial sums. WRAPS_INTEGERS makes integer outputs wrap,
// where they would saturate. A kernel that fills the folded epilogue's tables itself may define
// HAS_ABSENT_ROWS, and give those NO_OFFSET.
#pragma once

#include "kernels_cl/portable/gemm/register_store.cl"
#include "kernels_cl/portable/gemm/rounded_slab.cl"

// A turn's code is repeated only where it is short.
#if OUTPUT_WIDTH > 1 && (SPLITS_K || (FOLDS && ACTIVATION_CLAMPS && !MAY_HAVE_ADDENDS))
#define UNROLL_TURNS UNROLL
#else
#define UNROLL_TURNS NO_UNROLL
#endif

// The folded epilogue works out each row's offset and each column's numbers once, into tables.
typedef struct {
#if ROUNDS_FIRST
    RoundedSlab slabs[2];  // One is filled while the other is stored.
#else
    Slab slab;
#endif
#if FOLDS
    index_t row_offsets[TILE_M];
    float scales[TILE_N];
    float biases[TILE_N];
    float gains[TILE_N];
#endif
} StoreMemory;

typedef struct {
    const Tile* tile;
    const GemmShape* gemm;
    const Epilogue* epilogue;
    GLOBAL float* partials;
    ScaleBias columns[OUTPUT_WIDTH];  // Of the vector that is being stored.
} Storer;

#if FOLDS
FUNCTION void write_column(LOCAL StoreMemory* memory, int column, ScaleBias folded) {
    memory->scales[column] = folded.scale;
    memory->biases[column] = folded.bias;
    memory->gains[column] = folded.gain;
}

FUNCTION void fill_tables(LOCAL StoreMemory* memory, const Storer* storer) {
    const GemmShape* gemm = storer->gemm;
    const GemmCoord corner = storer->tile->corner;
    // The last threads take the columns, so that other waves meanwhile take the rows.
    const int column = THREADS - 1 - local_id();
    FOR_EACH_OWN_ROW(row, local_id()) {
        const GemmCoord coord = {corner.batch, min(corner.m + row, gemm->rows.count - 1), corner.n};
        memory->row_offsets[row] =
            offset_in(&storer->epilogue->layout->output, position_of(gemm, coord));
    }
    if (column < TILE_N) {
        const int n = min(corner.n + column, gemm->n - 1);
        write_column(memory, column, load_scale_bias(storer->epilogue, corner.batch, n));
    }
}

FUNCTION void read_columns(Storer* storer, LOCAL const StoreMemory* memory, int n) {
    UNROLL
    for (int i = 0; i < OUTPUT_WIDTH; ++i) {
        const int column = n + (OUTPUT_ALONG_N ? i : 0);
        storer->columns[i].scale = memory->scales[column];
        storer->columns[i].bias = memory->biases[column];
        storer->columns[i].gain = memory->gains[column];
    }
}
#endif

#if ROUNDS_FIRST
FUNCTION void store_vector(Storer* storer, LOCAL const StoreMemory* memory, int number,
                           SlabCoord at, int m, int n) {
    const Epilogue* epilogue = storer->epilogue;
    const index_t offset = memory->row_offsets[m] + n * (index_t)epilogue->layout->output.inner;
    copy_results((GLOBAL ushort*)epilogue->output + offset,
                 &memory->slabs[number % 2].values[at.height][at.along]);
}
#else
FUNCTION void store_vector(Storer* storer, LOCAL const StoreMemory* memory, int number,
                           SlabCoord at, int m, int n) {
    const GemmShape* gemm = storer->gemm;
    const Epilogue* epilogue = storer->epilogue;
    const GemmCoord corner = storer->tile->corner;
    const GemmCoord coord = {corner.batch, corner.m + m, corner.n + n};
    LOCAL const Accumulator* sums = memory->slab.values[at.height];
    Result values[OUTPUT_WIDTH];
    UNROLL
    for (int i = 0; i < OUTPUT_WIDTH; ++i)
        values[i] = sums[slab_place(at.along + i / 4 * 4) + i % 4];
#if SPLITS_K
    store_partials(gemm, storer->tile->split, coord, values, storer->partials);
#elif FOLDS
    if (!OUTPUT_ALONG_N) read_columns(storer, memory, n);
    const index_t offset = memory->row_offsets[m] + n * (index_t)epilogue->layout->output.inner;
    store_folded(epilogue, offset, values, storer->columns);
#elif WRAPS_INTEGERS && OUTPUT_TYPE != TYPE_F32
    store_wrapping(epilogue, position_of(gemm, coord), sums[slab_place(at.along)]);
#else
    if (gemm->splits > 1) {
        store_partials(gemm, storer->tile->split, coord, values, storer->partials);
    } else {
        store_through_epilogue(epilogue, gemm, coord, values);
    }
#endif
}
#endif

// Stores the thread's vectors of a slab. Each starts at a row m and a column n of the tile.
FUNCTION void store_slab(Storer* storer, LOCAL const StoreMemory* memory, int number) {
    const GemmShape* gemm = storer->gemm;
    const GemmCoord corner = storer->tile->corner;
    const SlabCoord first = first_vector();
    UNROLL_TURNS
    for (int done = 0; done < SLAB_HEIGHT; done += TURN_HEIGHT) {
        if (done + first.height >= SLAB_HEIGHT) continue;
        UNROLL_TURNS
        for (int shift = 0; shift < SLAB_WIDTH; shift += TURN_SIZE) {
            const SlabCoord at = {first.height + done, first.along + shift};
            const int across = across_in_tile(number, at.height);
            const int m = OUTPUT_ALONG_N ? across : at.along;
            const int n = OUTPUT_ALONG_N ? at.along : across;
#if HAS_ABSENT_ROWS
            if (memory->row_offsets[m] == NO_OFFSET) continue;
#endif
            if (m < gemm->rows.count - corner.m && n < gemm->n - corner.n)
                store_vector(storer, memory, number, at, m, n);
        }
    }
}

// The tables must be filled, a barrier before.
FUNCTION void store_slabs(Storer* storer, LOCAL StoreMemory* memory, const Accumulators* acc) {
#if ROUNDS_FIRST
    LaneEpilogue own;
    read_lane_epilogue(&own, storer->epilogue, memory->scales, memory->biases);
    UNROLL
    for (int number = 0; number < SLAB_COUNT; ++number) {
        fill_rounded_slab(&memory->slabs[number % 2], number, acc, &own);
        group_barrier();
        store_slab(storer, memory, number);
    }
#else
#if FOLDS && OUTPUT_ALONG_N
    read_columns(storer, memory, first_vector().along);
#endif
    UNROLL_TURNS
    for (int number = 0; number < SLAB_COUNT; ++number) {
        fill_slab(&memory->slab, number, acc);
        group_barrier();
        store_slab(storer, memory, number);
        group_barrier();
    }
#endif
}

FUNCTION void store_tile(LOCAL StoreMemory* memory, const Accumulators* acc, const Tile* tile,
                         const GemmShape* gemm, const Epilogue* epilogue, GLOBAL float* partials) {
    Storer storer = {tile, gemm, epilogue, partials};
#if FOLDS
    fill_tables(memory, &storer);
    group_barrier();
#endif
    store_slabs(&storer, memory, acc);
}

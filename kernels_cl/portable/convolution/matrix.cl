// The implicit matrix product on a wave's matrix instructions, for 16-bit data. Each wave owns a
// part of the tile, as fragments of 16 x 16 sums.
//
// The file that includes this one supplies the instruction, for a product of 16 x 16 sums that is
// FRAGMENT_DEPTH deep, and the order in which its operands lie in local memory:
//
//   Fragment                 a lane's share of 16 lines of either operand
//   SumFragment              its share of the sums: `values`, indexed from 0 to SUMS_PER_LANE
//   STAGED_SIZE(lines, along_depth), staged_index(operand, line, depth)
//   load_fragment(tile, band, fragment, depth)
//   line_in(band, fragment, line)           which of the tile's lines a fragment has
//   multiply_fragments(sums, rows, filters)
//   sum_row(index), sum_filter(index)       where in a fragment this lane's sum `index` belongs
//
// It may define MULTIPLIES_BANDS, and then takes all of a wave's fragments at once in
// multiply_bands(sums, rows, filters), and SUM_SCALE, which undoes a scaling of the operands.
//
// A tile runs the same way as in global memory, so that a chunk is staged in one access.
#pragma once

#include "kernels_cl/portable/convolution/bands.cl"
#include "kernels_cl/portable/convolution/tile_store.cl"

#ifndef SUM_SCALE
#define SUM_SCALE 1
#endif

typedef struct __attribute__((aligned(16))) {
    ushort input[STAGED_SIZE(TILE_ROWS, INPUT_ALONG_DEPTH)];
    ushort weights[STAGED_SIZE(TILE_FILTERS, WEIGHTS_ALONG_DEPTH)];
} Stage;

typedef struct {
    SumFragment fragments[ROW_FRAGMENTS][FILTER_FRAGMENTS];
} Sums;

FUNCTION void stage_chunk(LOCAL Stage* stage, Operand operand, Chunk chunk, uint4 bits) {
    const int index = staged_index(operand, chunk.line, chunk.depth);
    LOCAL ushort* first = operand.is_input ? &stage->input[index] : &stage->weights[index];
    if (operand.run == 1) {
        *first = (ushort)bits.x;
    } else {
        *(LOCAL uint4*)first = bits;
    }
}

FUNCTION void clear_sums(Sums* sums) {
    UNROLL
    for (int fragment = 0; fragment < ROW_FRAGMENTS * FILTER_FRAGMENTS; ++fragment) {
        UNROLL
        for (int i = 0; i < SUMS_PER_LANE; ++i) {
            sums->fragments[fragment / FILTER_FRAGMENTS][fragment % FILTER_FRAGMENTS].values[i] = 0;
        }
    }
}

FUNCTION void multiply_depths(Sums* sums, LOCAL const Stage* stage, int depth) {
    Fragment rows[ROW_FRAGMENTS];
    UNROLL
    for (int row = 0; row < ROW_FRAGMENTS; ++row) {
        rows[row] = load_fragment(stage->input, row_band(), row, depth);
    }
#if MULTIPLIES_BANDS
    Fragment filters[FILTER_FRAGMENTS];
    UNROLL
    for (int filter = 0; filter < FILTER_FRAGMENTS; ++filter) {
        filters[filter] = load_fragment(stage->weights, filter_band(), filter, depth);
    }
    multiply_bands(sums->fragments, rows, filters);
#else
    UNROLL
    for (int filter = 0; filter < FILTER_FRAGMENTS; ++filter) {
        const Fragment filters = load_fragment(stage->weights, filter_band(), filter, depth);
        UNROLL
        for (int row = 0; row < ROW_FRAGMENTS; ++row)
            multiply_fragments(&sums->fragments[row][filter], rows[row], filters);
    }
#endif
}

FUNCTION void multiply_stage(Sums* sums, LOCAL const Stage* stage) {
    UNROLL
    for (int depth = 0; depth < TILE_DEPTH; depth += FRAGMENT_DEPTH)
        multiply_depths(sums, stage, depth);
}

FUNCTION void put_sums(LOCAL Slab* slab, int part, const Sums* sums) {
    UNROLL
    for (int fragment = 0; fragment < ROW_FRAGMENTS * FILTER_FRAGMENTS; ++fragment) {
        const int row = fragment / FILTER_FRAGMENTS;
        const int filter = fragment % FILTER_FRAGMENTS;
        UNROLL
        for (int i = 0; i < SUMS_PER_LANE; ++i) {
            put_sum(slab, part, line_in(row_band(), row, sum_row(i)),
                    line_in(filter_band(), filter, sum_filter(i)),
                    sums->fragments[row][filter].values[i] * SUM_SCALE);
        }
    }
}

#include "kernels_cl/portable/convolution/tile_kernel.cl"

// The implicit matrix product on a wave's matrix instructions, for 16-bit data. Each wave owns a
// part of the tile, as fragments of 16 x 16 sums.
//
// The file that includes this one supplies the instruction, for a 16 x 16 x 16 product:
//
//   Fragment                 a lane's share of 16 lines by 16 depths, of either operand
//   SumFragment              its share of the sums: `values`, indexed from 0 to SUMS_PER_LANE
//   load_fragment(first, line_stride, depth_stride)      from local memory; one stride is 1
//   multiply_fragments(sums, rows, filters)
//   sum_row(index), sum_filter(index)                    where this lane's sum `index` belongs
#pragma once

#include "kernels_cl/portable/convolution/tile_loader.cl"
#include "kernels_cl/portable/convolution/tile_store.cl"

#define FRAGMENT 16
#define FILTER_WAVES 2
#define ROW_WAVES (THREADS / WAVE_WIDTH / FILTER_WAVES)
#define ROW_FRAGMENTS (TILE_ROWS / ROW_WAVES / FRAGMENT)
#define FILTER_FRAGMENTS (TILE_FILTERS / FILTER_WAVES / FRAGMENT)

// A tile runs the same way as in global memory, so a chunk is staged in one access. Its lines are
// padded by 16 bytes, which puts eight consecutive ones in different banks.
#define PADDING 8
#define STAGED_SIZE(lines, along_depth) \
    ((along_depth) ? (lines) * (TILE_DEPTH + PADDING) : TILE_DEPTH * ((lines) + PADDING))

typedef struct __attribute__((aligned(16))) {
    ushort input[STAGED_SIZE(TILE_ROWS, INPUT_ALONG_DEPTH)];
    ushort weights[STAGED_SIZE(TILE_FILTERS, WEIGHTS_ALONG_DEPTH)];
} Stage;

typedef struct {
    SumFragment fragments[ROW_FRAGMENTS][FILTER_FRAGMENTS];
} Sums;

FUNCTION int line_stride(Operand operand) {
    return operand.along_depth ? TILE_DEPTH + PADDING : 1;
}
FUNCTION int depth_stride(Operand operand) {
    return operand.along_depth ? 1 : operand.lines + PADDING;
}

FUNCTION int staged_index(Operand operand, int line, int depth) {
    return line * line_stride(operand) + depth * depth_stride(operand);
}

FUNCTION int first_row(int fragment) {
    return (local_id() / WAVE_WIDTH / FILTER_WAVES * ROW_FRAGMENTS + fragment) * FRAGMENT;
}

FUNCTION int first_filter(int fragment) {
    return (local_id() / WAVE_WIDTH % FILTER_WAVES * FILTER_FRAGMENTS + fragment) * FRAGMENT;
}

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

FUNCTION Fragment staged_fragment(LOCAL const ushort* tile, Operand operand, int line, int depth) {
    return load_fragment(tile + staged_index(operand, line, depth), line_stride(operand),
                         depth_stride(operand));
}

FUNCTION void multiply_depths(Sums* sums, LOCAL const Stage* stage, int depth) {
    Fragment rows[ROW_FRAGMENTS];
    UNROLL
    for (int row = 0; row < ROW_FRAGMENTS; ++row) {
        rows[row] = staged_fragment(stage->input, input_operand(), first_row(row), depth);
    }
    UNROLL
    for (int filter = 0; filter < FILTER_FRAGMENTS; ++filter) {
        const Fragment filters =
            staged_fragment(stage->weights, weights_operand(), first_filter(filter), depth);
        UNROLL
        for (int row = 0; row < ROW_FRAGMENTS; ++row)
            multiply_fragments(&sums->fragments[row][filter], rows[row], filters);
    }
}

FUNCTION void multiply_stage(Sums* sums, LOCAL const Stage* stage) {
    UNROLL
    for (int depth = 0; depth < TILE_DEPTH; depth += FRAGMENT) multiply_depths(sums, stage, depth);
}

FUNCTION void put_sums(LOCAL Slab* slab, int part, const Sums* sums) {
    UNROLL
    for (int fragment = 0; fragment < ROW_FRAGMENTS * FILTER_FRAGMENTS; ++fragment) {
        const int row = fragment / FILTER_FRAGMENTS;
        const int filter = fragment % FILTER_FRAGMENTS;
        UNROLL
        for (int i = 0; i < SUMS_PER_LANE; ++i) {
            put_sum(slab, part, first_row(row) + sum_row(i), first_filter(filter) + sum_filter(i),
                    sums->fragments[row][filter].values[i]);
        }
    }
}

#include "kernels_cl/portable/convolution/tile_kernel.cl"

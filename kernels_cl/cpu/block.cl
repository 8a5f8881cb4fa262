// A block of the rows of a correlation's matrix product: where they lie, and opening their input.
//
// Defined by the solver: MAX_ROWS, MAX_CHUNK, GATHER_ALONG_ROWS.
#pragma once

#include "kernels_cl/cpu/convolution_vector.h"
#include "kernels_cl/cpu/gather.cl"

typedef struct {
    Range rows;
    const Digits* numbering;
    int group;
    index_t output_offsets[MAX_ROWS];
    Part input_parts[MAX_ROWS];
} Block;

FUNCTION Position position_of_row(const Block* block, int row) {
    Position at = split_digits(block->rows.first + row, block->numbering);
    at.group = block->group;
    return at;
}

STAGE void locate_block(Block* block, const Correlation* shape, const VectorProduct* product,
                        int group, int number) {
    const int total = product->rows.count;
    const int tiles = (total - 1) / TILE_ROWS + 1;
    const int first = share_start(number, product->blocks, tiles) * TILE_ROWS;
    const int end = share_start(number + 1, product->blocks, tiles) * TILE_ROWS;
    const Walk walk = walk_of_rows(shape, &product->rows);
    block->rows.first = first;
    block->rows.count = min(end, total) - first;
    block->numbering = &product->rows;
    block->group = group;
    list_parts(block->input_parts, shape, &walk, block->rows);

    const View* output = &shape->output;
    const index_t stride = has_fast_planes(&product->rows) ? output->outer : output->spatial[2];
    for (int row = 0; row < block->rows.count;) {
        index_t offset = offset_in(output, position_of_row(block, row));
        const int run_end = min(row + block->input_parts[row].run_length, block->rows.count);
        for (; row < run_end; ++row, offset += stride) block->output_offsets[row] = offset;
    }
    // The last tile may overhang, and then repeats the last row.
    for (int row = block->rows.count; row % TILE_ROWS != 0; ++row) {
        block->output_offsets[row] = block->output_offsets[row - 1];
    }
}

#define ROW_STEP (GATHER_ALONG_ROWS ? 1 : MAX_CHUNK)
#define DEPTH_STEP (GATHER_ALONG_ROWS ? MAX_ROWS : 1)

FUNCTION index_t origin_of_group(const Correlation* shape, const Block* block) {
    return shape->input.offset + block->group * shape->input.group;
}

STAGE void gather_chunk(float* matrix, const Correlation* shape, const VectorProduct* product,
                        global const void* input, const Block* block, Range chunk) {
    const index_t origin = origin_of_group(shape, block);
    const Walk depth = walk_of_depth(shape, &product->depth);
#if GATHER_ALONG_ROWS
    const Walk rows = walk_of_rows(shape, &product->rows);
    Part lines[MAX_CHUNK];
    list_parts(lines, shape, &depth, chunk);
    gather(matrix, DEPTH_STEP, shape, input, origin, lines, chunk.count, &rows, block->rows);
#else
    gather(matrix, ROW_STEP, shape, input, origin, block->input_parts, block->rows.count, &depth,
           chunk);
#endif
}

// Points to each row's terms of a chunk: in the input, or else in `matrix`, which it fills.
FUNCTION void open_chunk(const float** rows, float* matrix, const Correlation* shape,
                         const VectorProduct* product, global const void* input, const Block* block,
                         Range chunk) {
    const int count = block->rows.count;
    if (product->reads_in_place) {
        const float* first =
            (const float*)as_private(input) + origin_of_group(shape, block) + chunk.first;
        for (int row = 0; row < count; ++row) rows[row] = first + block->input_parts[row].offset;
    } else {
        gather_chunk(matrix, shape, product, input, block, chunk);
        for (int row = 0; row < count; ++row) rows[row] = matrix + row * ROW_STEP;
    }
    for (int row = count; row % TILE_ROWS != 0; ++row) rows[row] = rows[count - 1];
}

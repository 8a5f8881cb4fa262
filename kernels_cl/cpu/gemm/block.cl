// A block of a GEMM's rows: where they lie in the output, and storing their accumulators, by
// vectors along whichever side is dense there.
#pragma once

#include "kernels_cl/cpu/gemm/blocking.h"
#include "kernels_cl/cpu/gemm/epilogue.cl"
#include "kernels_cl/cpu/gemm/panels.cl"

typedef struct {
    const GemmShape* gemm;
    int batch;
    Range rows;
    index_t output_offsets[MAX_ROWS];
} Block;

FUNCTION Position position_in(const Block* block, int row, int column) {
    return position_of(block->gemm, (GemmCoord){block->batch, block->rows.first + row, column});
}

// The last tile may overhang, and then repeats the last row.
STAGE void locate_block(Block* block, const View* output, int number, int blocks) {
    const IndexShape* rows = &block->gemm->rows;
    const int tiles = (rows->count - 1) / TILE_ROWS + 1;
    const int first = share_start(number, blocks, tiles) * TILE_ROWS;
    const int count = min(share_start(number + 1, blocks, tiles) * TILE_ROWS, rows->count) - first;
    block->rows = (Range){first, count};

    const index_t stride = has_fast_outer(rows) ? output->outer : output->spatial[2];
    for (int row = 0; row < count;) {
        const Position at = position_in(block, row, 0);
        const int end = min(row + rest_of_run(rows, at), count);
        for (index_t offset = offset_in(output, at); row < end; ++row, offset += stride)
            block->output_offsets[row] = offset;
    }
    for (int row = count; row % TILE_ROWS != 0; ++row)
        block->output_offsets[row] = block->output_offsets[row - 1];
}

// A block's accumulators for one panel.
typedef struct {
    const Block* block;
    Vector* acc;
    const ScaleBias* scales;
    Range columns;
} PanelResults;

FUNCTION void fetch_tile_ahead(global const void* tensor, PanelResults panel, int vectors,
                               int first_row) {
    NO_UNROLL
    for (int row = first_row; row < first_row + TILE_ROWS; ++row) {
        const index_t first = panel.block->output_offsets[row] + panel.columns.first;
        UNROLL
        for (int column = 0; column < vectors * WIDTH; column += CACHE_LINE_ELEMENTS)
            PREFETCH(tensor, (first + column) * BYTES_OF(OUTPUT_TYPE), 3);
    }
}

// Straight from the registers, for a plain epilogue and columns that fill whole vectors.
FUNCTION void store_tile(FoldedEpilogue epilogue, PanelResults panel, Tile tile, int vectors,
                         int first_row) {
    const index_t* offsets = panel.block->output_offsets + first_row;
    FOR_EACH_ACCUMULATOR(row, i, vectors) {
        store_plainly(epilogue, offsets[row] + panel.columns.first + i * WIDTH, tile[row][i],
                      panel.scales[i]);
    }
}

FUNCTION void store_vectors(FoldedEpilogue epilogue, PanelResults panel, Range rows, int vector,
                            int lanes) {
    const ScaleBias scales = panel.scales[vector];
    const int column = panel.columns.first + vector * WIDTH;
    for (int row = rows.first; row < rows.first + rows.count; ++row) {
        store_folded(epilogue, panel.block->output_offsets[row] + column,
                     panel.acc[row * TILE_VECTORS + vector], scales, lanes);
    }
}

STAGE void store_along_n(const FoldedEpilogue* epilogue, const PanelResults* panel, Range rows) {
    const int whole = panel->columns.count / WIDTH;
    const int rest = panel->columns.count % WIDTH;
    for (int vector = 0; vector < whole; ++vector)
        store_vectors(*epilogue, *panel, rows, vector, WIDTH);
    if (rest > 0) store_vectors(*epilogue, *panel, rows, whole, rest);
}

// Stores WIDTH rows from `row` on, which must be neighbours in the output.
FUNCTION void store_along_m(const Epilogue* epilogue, PanelResults panel, int row) {
    const FoldedEpilogue folded = fold(epilogue, true);
    const index_t stride = epilogue->layout->output.inner;
    for (int column = 0; column < panel.columns.count; ++column) {
        float lanes[WIDTH];
        UNROLL
        for (int lane = 0; lane < WIDTH; ++lane)
            lanes[lane] = ((const float*)panel.acc)[(row + lane) * PANEL + column];
        const float* scale = (const float*)&panel.scales[column / WIDTH] + column % WIDTH;
        const ScaleBias scales = {scale[0], scale[WIDTH], scale[2 * WIDTH]};
        store_folded(folded,
                     panel.block->output_offsets[row] + (panel.columns.first + column) * stride,
                     WIDE(vload)(0, lanes), scales, WIDTH);
    }
}

// For outputs whose columns are not side by side, and for epilogues that do not fold.
STAGE void store_block(const Epilogue* epilogue, PanelResults panel, int store) {
    const Block* block = panel.block;
    for (int row = 0; row < block->rows.count;) {
        if (store == STORE_ALONG_M &&
            starts_vector(block->output_offsets, row, block->rows.count)) {
            store_along_m(epilogue, panel, row);
            row += WIDTH;
            continue;
        }
        Position at = position_in(block, row, panel.columns.first);
        for (int column = 0; column < panel.columns.count; ++column, ++at.inner)
            store_single(epilogue, &at, ((const float*)panel.acc)[row * PANEL + column]);
        ++row;
    }
}

// Stores the sums of a block, by vectors along whichever side is dense in the output.
#pragma once

#include "kernels_cl/cpu/block.cl"
#include "kernels_cl/cpu/multiply.cl"
#include "kernels_cl/cpu/vector_epilogue.cl"

// A block's sums for one panel.
typedef struct {
    const Block* block;
    Vector* sums;
    const VectorTerms* terms;
    Range filters;
} PanelSums;

FUNCTION void store_singly(const Epilogue* epilogue, PanelSums panel, int row) {
    Position at = position_of_row(panel.block, row);
    for (int column = 0; column < panel.filters.count; ++column) {
        at.inner = panel.filters.first + column;
        store_single(epilogue, &at, ((const float*)panel.sums)[row * PANEL + column]);
    }
}

FUNCTION void fetch_tile_ahead(global const void* tensor, PanelSums panel, int vectors,
                               int first_row) {
    NO_UNROLL
    for (int row = first_row; row < first_row + TILE_ROWS; ++row) {
        const index_t first = panel.block->output_offsets[row] + panel.filters.first;
        UNROLL
        for (int column = 0; column < PANEL; column += CACHE_LINE_ELEMENTS) {
            if (column < vectors * WIDTH) fetch_ahead(tensor, first + column);
        }
    }
}

// Straight from the registers, for a plain epilogue and filters that fill whole vectors.
FUNCTION void store_tile(VectorEpilogue epilogue, PanelSums panel, Tile tile, int vectors,
                         int first_row) {
    const index_t* offsets = panel.block->output_offsets + first_row;
    FOR_EACH_SUM(row, i, vectors) {
        store_plainly(epilogue, offsets[row] + panel.filters.first + i * WIDTH, tile[row][i],
                      panel.terms[i]);
    }
}

FUNCTION void store_vectors(VectorEpilogue epilogue, PanelSums panel, Range rows, int vector,
                            int lanes) {
    const VectorTerms terms = panel.terms[vector];
    const int filter = panel.filters.first + vector * WIDTH;
    for (int row = rows.first; row < rows.first + rows.count; ++row) {
        store_some_sums(epilogue, panel.block->output_offsets[row] + filter,
                        panel.sums[row * TILE_VECTORS + vector], terms, lanes);
    }
}

STAGE void store_along_filters(const VectorEpilogue* epilogue, const PanelSums* panel, Range rows) {
    const int whole = panel->filters.count / WIDTH;
    const int rest = panel->filters.count % WIDTH;
    for (int vector = 0; vector < whole; ++vector)
        store_vectors(*epilogue, *panel, rows, vector, WIDTH);
    if (rest > 0) store_vectors(*epilogue, *panel, rows, whole, rest);
}

// Stores WIDTH rows from `row` on, which must be neighbours in the output.
FUNCTION void store_along_rows(const Epilogue* epilogue, PanelSums panel, int row) {
    const VectorEpilogue by_vectors = vector_epilogue(epilogue);
    const index_t stride = epilogue->shape->output.inner;
    for (int column = 0; column < panel.filters.count; ++column) {
        float lanes[WIDTH];
        UNROLL
        for (int lane = 0; lane < WIDTH; ++lane) {
            lanes[lane] = ((const float*)panel.sums)[(row + lane) * PANEL + column];
        }
        const float* scale = (const float*)&panel.terms[column / WIDTH] + column % WIDTH;
        const VectorTerms terms = {scale[0], scale[WIDTH], scale[2 * WIDTH]};
        store_sums(by_vectors,
                   panel.block->output_offsets[row] + (panel.filters.first + column) * stride,
                   WIDE(vload)(0, lanes), terms);
    }
}

// For outputs whose filters are not side by side.
STAGE void store_block(const Epilogue* epilogue, PanelSums panel, int store) {
    for (int row = 0; row < panel.block->rows.count;) {
        if (store == STORE_ALONG_ROWS &&
            starts_vector(panel.block->output_offsets, row, panel.block->rows.count)) {
            store_along_rows(epilogue, panel, row);
            row += WIDTH;
        } else {
            store_singly(epilogue, panel, row++);
        }
    }
}

// A block of a GEMM's rows: where they lie in the output, and storing their accumulators, by
// vectors along whichever side is dense there.
#pragma once

#include "kernels_cl/cpu/gemm/blocking.h"
#include "kernels_cl/cpu/gemm/epilogue.cl"
#include "kernels_cl/cpu/gemm/panels.cl"

typedef struct {
    int batch;
    int rows;
    int output_run;
    index_t output_offsets[MAX_ROWS + LIST_SLACK];
} Block;

// A chunk of a block of A, whose element (m, k) is `rows[m][OFFSET_OF_K(k_offsets, k)]`.
typedef struct {
    const float* rows[MAX_ROWS];
    index_t k_offsets[MAX_CHUNK + LIST_SLACK];
    float copy[MAX_COPIED] __attribute__((aligned(64)));  // For what cannot be read in place.
} MatrixA;

// A block's accumulators for one panel.
typedef struct {
    const Block* block;
    Vector* acc;
    const ScaleBias* scales;
    Range columns;
    bool are_final;  // Whether the epilogue changes nothing.
} PanelResults;

FUNCTION void fetch_tile_ahead(global const void* tensor, PanelResults panel, int vectors,
                               int first_row) {
    UNROLL
    for (int row = 0; row < TILE_ROWS; ++row) {
        const index_t first = panel.block->output_offsets[first_row + row] + panel.columns.first;
        UNROLL
        for (int column = 0; column < PANEL; column += CACHE_LINE_ELEMENTS) {
            if (column < vectors * WIDTH)
                PREFETCH(tensor, (first + column) * BYTES_OF(OUTPUT_TYPE), 3);
        }
    }
}

// Straight from the registers, for a plain epilogue.
FUNCTION void store_tile(FoldedEpilogue epilogue, PanelResults panel, Tile tile, int vectors,
                         int first_row) {
    index_t offsets[TILE_ROWS];
    UNROLL
    for (int row = 0; row < TILE_ROWS; ++row)
        offsets[row] = panel.block->output_offsets[first_row + row] + panel.columns.first;
    if (!panel.are_final) {
        epilogue.blends = epilogue.has_residual = false;
        FOR_EACH_ACCUMULATOR(row, i, vectors)
        tile[row][i] = apply_folded(epilogue, panel.scales[i], tile[row][i], 0, 0);
    }
    const int last_lanes = panel.columns.count - (vectors - 1) * WIDTH;
    if (last_lanes == WIDTH) {
        FOR_EACH_ACCUMULATOR(row, i, vectors)
        store_vector(epilogue.output, offsets[row] + i * WIDTH, tile[row][i]);
        return;
    }
    FOR_EACH_ACCUMULATOR(row, i, vectors) {
        store_leading(epilogue.output, offsets[row] + i * WIDTH,
                      i + 1 < vectors ? WIDTH : last_lanes, tile[row][i]);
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

// For outputs whose columns are not side by side.
FUNCTION void store_transposed(const Epilogue* epilogue, PanelResults panel) {
    const FoldedEpilogue folded = fold(epilogue, true);
    const Block* block = panel.block;
    const index_t stride = epilogue->layout->output.inner;
    NO_UNROLL
    for (int i = 0; i * WIDTH < panel.columns.count; ++i) {
        const VectorList list = {
            .in_tensor = {block->output_offsets, block->rows, block->output_run},
            .slot_step = TILE_VECTORS,
            .origin = (panel.columns.first + i * WIDTH) * stride,
            .lane_stride = stride,
            .lanes = min(WIDTH, panel.columns.count - i * WIDTH)};
        scatter_vectors(&folded, &panel.scales[i], panel.acc + i, &list);
    }
}

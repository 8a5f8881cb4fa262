// Stores accumulators straight from their registers, which fills whole sectors of the cache if the
// results are 32 bits wide.
//
// Defined by the solver: OUTPUT_WIDTH, which is 2 if a thread's two neighbouring columns are always
// an aligned pair in the output.
#pragma once

#include "kernels_cl/nvidia/hopper/epilogue/rows.cl"
#include "kernels_cl/portable/gemm/access.cl"

// This store keeps nothing between tiles.
typedef int Store;
#define STORE_PARAMETERS
#define STORE_OF_PARAMETERS 0
#define start_store(store, pipelines)

// Where a block of 64 rows lies in the output.
typedef struct {
    int first;
    int row_stride;
    int rows;  // How many from the block's first on exist.
    int column_offsets[OFFSETS_PER_LANE];
} OutputBlock;

FUNCTION void store_columns(const Epilogue* epilogue, ScaleBias row, const float* acc, int offset) {
    float values[OUTPUT_WIDTH];
    UNROLL
    for (int i = 0; i < OUTPUT_WIDTH; ++i) {
        const float addend =
            HAS_ADDEND ? load_element(OUTPUT_TYPE, addend_of(epilogue), offset + i) : 0;
        values[i] = apply_folded(fold(epilogue, true), row, acc[i], addend, addend);
    }
    store_values(OUTPUT_TYPE, epilogue->output, offset, values, OUTPUT_WIDTH);
}

FUNCTION void store_directly(const Epilogue* epilogue, const RowScales* scales,
                             const OutputBlock* block, const Accumulators* acc) {
    UNROLL
    for (int eight = 0; eight < WGMMA_N; eight += 8) {
        UNROLL
        for (int column = 0; column < 2; column += OUTPUT_WIDTH) {
            const int offset = offset_of_column(block->column_offsets, eight, column);
            UNROLL
            for (int which = 0; which < 2; ++which) {
                if (offset < 0 || own_row(which) >= block->rows) continue;
                store_columns(epilogue, scales->of[which],
                              &acc->values[eight / 2 + 2 * which + column],
                              block->first + offset + own_row(which) * block->row_stride);
            }
        }
    }
}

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

// The epilogue with its tensors moved on to one of the thread's rows.
FUNCTION FoldedEpilogue fold_at_row(const Epilogue* epilogue, const OutputBlock* block, int which) {
    const long bytes = (long)BYTES_OF(OUTPUT_TYPE) * block->first +
                       (long)BYTES_OF(OUTPUT_TYPE) * own_row(which) * block->row_stride;
    FoldedEpilogue folded = fold(epilogue, true);
    folded.output = (GLOBAL char*)folded.output + bytes;
    folded.residual = (GLOBAL const char*)addend_of(epilogue) + bytes;
    return folded;
}

FUNCTION void store_columns(FoldedEpilogue epilogue, ScaleBias row, const float* acc, int offset) {
    float values[OUTPUT_WIDTH];
    UNROLL
    for (int i = 0; i < OUTPUT_WIDTH; ++i) {
        const float addend =
            HAS_ADDEND ? load_element(OUTPUT_TYPE, epilogue.residual, offset + i) : 0;
        values[i] = apply_folded(epilogue, row, acc[i], addend, addend);
    }
    store_values(OUTPUT_TYPE, epilogue.output, offset, values, OUTPUT_WIDTH);
}

FUNCTION void store_directly(const Epilogue* epilogue, const RowScales* scales,
                             const OutputBlock* block, const Accumulators* acc) {
    const FoldedEpilogue rows[2] = {fold_at_row(epilogue, block, 0),
                                    fold_at_row(epilogue, block, 1)};
    UNROLL
    for (int eight = 0; eight < WGMMA_N; eight += 8) {
        UNROLL
        for (int column = 0; column < 2; column += OUTPUT_WIDTH) {
            const int offset = offset_of_column(block->column_offsets, eight, column);
            UNROLL
            for (int which = 0; which < 2; ++which) {
                if (offset < 0 || own_row(which) >= block->rows) continue;
                store_columns(rows[which], scales->of[which],
                              &acc->values[eight / 2 + 2 * which + column], offset);
            }
        }
    }
}

// Stages a consumer's 16-bit results in local memory, transposed into a TMA box: a line of its 64
// rows for each column. An addend is brought into the same lines first.
#pragma once

#include "kernels_cl/nvidia/hopper/epilogue/rows.cl"

STATIC_ASSERT(IS_16_BIT(OUTPUT_TYPE) && WGMMA_N % 16 == 0, "stmatrix takes 16 columns of 16 bits");

FUNCTION uint own_staging(const Pipelines* pipelines) {
    return pipelines->staging + local_id() / WARPGROUP_THREADS * WGMMA_N * LINE_BYTES;
}

FUNCTION uint vector_address(uint lines, int line, int vector) {
    return lines + line * LINE_BYTES + (vector ^ line % 8) * VECTOR_BYTES;
}

// The thread's address for stmatrix and ldmatrix, in the first 16 columns.
FUNCTION uint own_matrix_row(uint lines) {
    return vector_address(lines, lane() / 16 * 8 + lane() % 8,
                          2 * wave_in_warpgroup() + lane() / 8 % 2);
}

// Each turn takes a wave's 16 rows at 16 columns.
FUNCTION void stage_results(uint lines, const Epilogue* epilogue, const RowScales* scales,
                            const Accumulators* acc) {
    const uint first = own_matrix_row(lines);
    UNROLL
    for (int column = 0; column < WGMMA_N; column += 16) {
        uint words[4] = {0, 0, 0, 0};
        if (HAS_ADDEND) ldmatrix_transposed(words, first + column * LINE_BYTES);
        UNROLL
        for (int word = 0; word < 4; ++word) {
            words[word] =
                result_pair(epilogue, scales->of[word % 2], &acc->values[column / 2 + 2 * word],
                            widen_pair(OUTPUT_TYPE, words[word]));
        }
        stmatrix_transposed(first + column * LINE_BYTES, words);
    }
}

// Stages a consumer's 16-bit results in local memory, transposed into a TMA box: a line of its 64
// rows for each column. An addend is brought into the same lines first.
//
// Defined by the solver: STAGES_ROWS, if each chunk of 64 columns has a line for each row instead.
#pragma once

#include "kernels_cl/nvidia/hopper/epilogue/rows.cl"

#ifndef STAGES_ROWS
#define STAGES_ROWS 0
#endif

#define STAGED_CHUNK_BYTES (WGMMA_M * LINE_BYTES)

STATIC_ASSERT(IS_16_BIT(OUTPUT_TYPE) && WGMMA_N % 16 == 0, "stmatrix takes 16 columns of 16 bits");

FUNCTION uint own_staging(const Pipelines* pipelines) {
    return pipelines->staging + local_id() / WARPGROUP_THREADS * WGMMA_N * LINE_BYTES;
}

FUNCTION uint vector_address(uint lines, int line, int vector) {
    return lines + line * LINE_BYTES + (vector ^ line % 8) * VECTOR_BYTES;
}

// The thread's address for stmatrix and ldmatrix, in the 16 columns from `column` on.
FUNCTION uint own_matrix_row(uint lines, int column) {
    if (STAGES_ROWS) {
        const int vector = column % CHUNK_COLUMNS / VECTOR_ELEMENTS + lane() / 16;
        return vector_address(lines, wave_in_warpgroup() * 16 + lane() % 16, vector) +
               column / CHUNK_COLUMNS * STAGED_CHUNK_BYTES;
    }
    const int vector = 2 * wave_in_warpgroup() + lane() / 8 % 2;
    return vector_address(lines, lane() / 16 * 8 + lane() % 8, vector) + column * LINE_BYTES;
}

// Each turn takes a wave's 16 rows at 16 columns.
FUNCTION void stage_results(uint lines, const Epilogue* epilogue, const RowScales* scales,
                            const Accumulators* acc) {
    UNROLL
    for (int column = 0; column < WGMMA_N; column += 16) {
        uint words[4] = {0, 0, 0, 0};
        if (HAS_ADDEND) ldmatrix(words, own_matrix_row(lines, column), !STAGES_ROWS);
        UNROLL
        for (int word = 0; word < 4; ++word) {
            words[word] =
                result_pair(epilogue, scales->of[word % 2], &acc->values[column / 2 + 2 * word],
                            widen_pair(OUTPUT_TYPE, words[word]));
        }
        stmatrix(own_matrix_row(lines, column), words, !STAGES_ROWS);
    }
}

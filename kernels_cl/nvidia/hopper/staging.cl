// Stages a warpgroup's 16-bit results in local memory, as a box with a line of 64 filters at each
// point. An addend is brought into the same lines first.
#pragma once

#include "kernels_cl/nvidia/hopper/finish.cl"

FUNCTION uint own_lines(const Pipeline* pipeline) {
    return pipeline->staging + local_id() / WARPGROUP_THREADS * TILE_COLUMNS * LINE_BYTES;
}

FUNCTION uint piece_address(uint lines, int line, int piece) {
    return lines + line * LINE_BYTES + (piece ^ line % 8) * PIECE_BYTES;
}

// Each turn takes a wave's 16 filters at 16 points.
FUNCTION void finish_into_lines(uint lines, const Epilogue* epilogue, const OwnTerms* terms,
                                const Sums* sums) {
    const uint first = piece_address(lines, lane() / 16 * 8 + lane() % 8,
                                     2 * wave_in_warpgroup() + lane() / 8 % 2);
    UNROLL
    for (int point = 0; point < TILE_COLUMNS; point += 16) {
        uint words[4] = {0, 0, 0, 0};
        if (HAS_ADDEND) load_transposed(words, first + point * LINE_BYTES);
        UNROLL
        for (int word = 0; word < 4; ++word) {
            const float* pair = &sums->values[point / 2 + 2 * word];
            const float2 addend = widen_pair(ELEMENT_TYPE, words[word]);
            words[word] = activate_and_narrow(
                epilogue, adjust_sum(epilogue, terms->of[word % 2], pair[0], addend.x),
                adjust_sum(epilogue, terms->of[word % 2], pair[1], addend.y));
        }
        store_transposed(first + point * LINE_BYTES, words);
    }
}

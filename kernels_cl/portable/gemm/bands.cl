// How the waves of a group share a tile on matrix instructions. Each multiplies a band of A's rows
// by a band of B's columns, in fragments of 16.
#pragma once

#include "kernels_cl/portable/gemm/tile.cl"

STATIC_ASSERT(IS_16_BIT(ELEMENT_TYPE), "the matrix atoms take fp16 or bf16");

#define FRAGMENT_MN 16
#define N_WAVES 2
#define M_WAVES (THREADS / WAVE_WIDTH / N_WAVES)
#define M_FRAGMENTS (TILE_M / M_WAVES / FRAGMENT_MN)
#define N_FRAGMENTS (TILE_N / N_WAVES / FRAGMENT_MN)

// clang-format off
#define FOR_EACH_FRAGMENT(m, n)                  \
    UNROLL for (int n = 0; n < N_FRAGMENTS; ++n) \
        UNROLL for (int m = 0; m < M_FRAGMENTS; ++m)
// clang-format on

typedef struct {
    Operand operand;
    int fragments;
    int number;  // Among the operand's bands.
} Band;

FUNCTION Band band_of_a() {
    const Band band = {operand_a(), M_FRAGMENTS, local_id() / WAVE_WIDTH / N_WAVES};
    return band;
}

FUNCTION Band band_of_b() {
    const Band band = {operand_b(), N_FRAGMENTS, local_id() / WAVE_WIDTH % N_WAVES};
    return band;
}

// The first row or column of a fragment, where the band's fragments lie one after another.
FUNCTION int start_of(Band band, int fragment) {
    return (band.number * band.fragments + fragment) * FRAGMENT_MN;
}

// How the waves of a group share a tile on matrix instructions. Each multiplies a band of A's rows
// by a band of B's columns, in fragments of 16.
//
// Defined by the solver: N_BANDS.
#pragma once

#include "kernels_cl/portable/gemm/tile.cl"

#define FRAGMENT_MN 16
#define M_BANDS (THREADS / WAVE_WIDTH / N_BANDS)
#define M_FRAGMENTS (TILE_M / M_BANDS / FRAGMENT_MN)
#define N_FRAGMENTS (TILE_N / N_BANDS / FRAGMENT_MN)

// A vector type of GCC and Clang, for their builtins.
#define VECTOR_OF(type, count) type __attribute__((vector_size(sizeof(type) * (count))))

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
    const Band band = {operand_a(), M_FRAGMENTS,
                       (int)((uint)local_id() / WAVE_WIDTH / N_BANDS % M_BANDS)};
    return band;
}

FUNCTION Band band_of_b() {
    const Band band = {operand_b(), N_FRAGMENTS, (int)((uint)local_id() / WAVE_WIDTH % N_BANDS)};
    return band;
}

// The first row or column of a fragment, where the band's fragments lie one after another.
FUNCTION int start_of(Band band, int fragment) {
    return (band.number * band.fragments + fragment) * FRAGMENT_MN;
}

// An element's index in a matrix whose rows are `pitch` elements long. Vectors are exchanged within
// each row, so that one column of vectors in eight neighbouring rows meets all 32 banks. Padding
// would take more room, and cannot do that on CDNA, which reads lanes 0 to 3 together with 20
// to 23.
FUNCTION int swizzled(int row, int column, int pitch) {
    const uint vectors = min(pitch / VECTOR, 8);
    return row * pitch + (column ^ (int)((uint)row / (8 / vectors) % vectors) * VECTOR);
}

FUNCTION int padded_index(Operand operand, int mn, int k) {
    return operand.along_k ? mn * operand.padded_pitch + k : k * operand.padded_pitch + mn;
}

// An element's index in a stage that is swizzled whichever way it runs.
FUNCTION int swizzled_index(Operand operand, int mn, int k) {
    if (operand.padded_pitch) return padded_index(operand, mn, k);
    return operand.along_k ? swizzled(mn, k, TILE_K) : swizzled(k, mn, operand.mn_length);
}

// Reads from such a stage `count` neighbours along K, which make 2 or 4 bytes.
FUNCTION uint read_along_k(LOCAL const Element* tile, Operand operand, int mn, int k, int count) {
    LOCAL const Element* first = tile + swizzled_index(operand, mn, k);
    if (operand.along_k)
        return count * ELEMENT_BYTES == 2 ? *(LOCAL const ushort*)first : *(LOCAL const uint*)first;
    uint word = 0;
    UNROLL
    for (int i = 0; i < count; ++i)
        word |= (uint)tile[swizzled_index(operand, mn, k + i)] << 8 * ELEMENT_BYTES * i;
    return word;
}

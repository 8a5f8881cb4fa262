// Makes the mainloop's atom out of a matrix instruction for 16-bit data. Each wave owns a part of
// the tile (bands.cl), as fragments of 16 x 16 accumulators.
//
// The file that includes this one supplies the instruction, which is FRAGMENT_K deep, and the order
// in which its operands lie in local memory:
//
//   Fragment                 a lane's share of 16 rows of A, or of 16 columns of B
//   AccumulatorFragment      its share of the result: `values`, of ACCUMULATORS_PER_LANE floats
//   STAGED_SIZE(mn_length, along_k), staged_index(operand, mn, k)
//   load_fragment(tile, band, fragment, k)
//   mn_in(band, fragment, index)          which of the tile's rows or columns a fragment has
//   mma(acc, a, b)
//   accumulator_row(index), accumulator_column(index)    where this lane's values belong
//
// It may define MULTIPLIES_BANDS, and then takes all of a wave's fragments at once in
// multiply_bands(acc, a, b), and ACCUMULATOR_SCALE, which undoes a scaling of the operands.
//
// A stage runs the same way as global memory, so that a vector is staged in one access.
#pragma once

#include "kernels_cl/portable/gemm/bands.cl"

#ifndef ACCUMULATOR_SCALE
#define ACCUMULATOR_SCALE 1
#endif

typedef struct __attribute__((aligned(16))) {
    ushort a[STAGED_SIZE(TILE_M, A_ALONG_K)];
    ushort b[STAGED_SIZE(TILE_N, B_ALONG_K)];
} Stage;

typedef struct {
    AccumulatorFragment fragments[M_FRAGMENTS][N_FRAGMENTS];
} Accumulators;

FUNCTION void stage_access(LOCAL Stage* stage, Operand operand, Access access, Bits bits) {
    const int index = staged_index(operand, access.mn, access.k);
    LOCAL ushort* first = operand.is_a ? &stage->a[index] : &stage->b[index];
    if (operand.width == 1) {
        *first = (ushort)bits.x;
    } else {
        *(LOCAL uint4*)first = bits;
    }
}

FUNCTION void multiply_stage(Accumulators* acc, LOCAL const Stage* stage) {
    UNROLL
    for (int k = 0; k < TILE_K; k += FRAGMENT_K) {
        Fragment a[M_FRAGMENTS];
        UNROLL
        for (int m = 0; m < M_FRAGMENTS; ++m) a[m] = load_fragment(stage->a, band_of_a(), m, k);
#if MULTIPLIES_BANDS
        Fragment b[N_FRAGMENTS];
        UNROLL
        for (int n = 0; n < N_FRAGMENTS; ++n) b[n] = load_fragment(stage->b, band_of_b(), n, k);
        multiply_bands(acc->fragments, a, b);
#else
        UNROLL
        for (int n = 0; n < N_FRAGMENTS; ++n) {
            const Fragment b = load_fragment(stage->b, band_of_b(), n, k);
            UNROLL
            for (int m = 0; m < M_FRAGMENTS; ++m) mma(&acc->fragments[m][n], a[m], b);
        }
#endif
    }
}

FUNCTION void put_accumulators(LOCAL Slab* slab, int part, const Accumulators* acc) {
    UNROLL
    for (int fragment = 0; fragment < M_FRAGMENTS * N_FRAGMENTS; ++fragment) {
        const int m = fragment / N_FRAGMENTS;
        const int n = fragment % N_FRAGMENTS;
        UNROLL
        for (int i = 0; i < ACCUMULATORS_PER_LANE; ++i) {
            put_in_slab(slab, part, mn_in(band_of_a(), m, accumulator_row(i)),
                        mn_in(band_of_b(), n, accumulator_column(i)),
                        acc->fragments[m][n].values[i] * ACCUMULATOR_SCALE);
        }
    }
}

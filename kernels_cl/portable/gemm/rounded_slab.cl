// Slabs of finished 16-bit results, for a matrix atom. Where the epilogue is short and reads no
// tensor, each lane applies it to its own accumulators. Half as many bytes then pass through local
// memory, whose bandwidth bounds a tile with a short K, and two slabs fit in the room of one.
#pragma once

#include "kernels_cl/common/folded_epilogue.cl"
#include "kernels_cl/portable/gemm/tile.cl"

#if ROUNDS_FIRST
// The padding is one vector, which keeps the rows of a fragment in different banks.
typedef struct __attribute__((aligned(16))) {
    ushort values[SLAB_HEIGHT][SLAB_WIDTH + 8];
} RoundedSlab;

// The numbers of each accumulator's column. Those that repeat share their registers.
typedef struct {
    float scales[N_FRAGMENTS][ACCUMULATORS_PER_LANE];
    float biases[N_FRAGMENTS][ACCUMULATORS_PER_LANE];
    Activation activation;
} LaneEpilogue;

FUNCTION void read_lane_epilogue(LaneEpilogue* own, const Epilogue* epilogue,
                                 LOCAL const float* scales, LOCAL const float* biases) {
    own->activation = activation_of(epilogue);
    UNROLL
    for (int n = 0; n < N_FRAGMENTS; ++n) {
        UNROLL
        for (int i = 0; i < ACCUMULATORS_PER_LANE; ++i) {
            const int column = mn_in(band_of_b(), n, accumulator_column(i));
            own->scales[n][i] = scales[column];
            own->biases[n][i] = biases[column];
        }
    }
}

FUNCTION float result_of(const LaneEpilogue* own, const AccumulatorFragment* fragment, int n,
                         int i) {
    const float sum = fragment->values[i] * ACCUMULATOR_SCALE;
    return activate_output(own->activation, sum * own->scales[n][i] + own->biases[n][i]);
}

FUNCTION void put_rounded(LOCAL RoundedSlab* slab, int m, int n,
                          const AccumulatorFragment* fragment, const LaneEpilogue* own) {
    UNROLL
    for (int i = 0; i < ACCUMULATORS_PER_LANE; i += 2) {
        const uint pair = narrow_pair(OUTPUT_TYPE, result_of(own, fragment, n, i),
                                      result_of(own, fragment, n, i + 1));
        const SlabCoord first = slab_coord(m, n, i);
#if HAS_COLUMN_PAIRS && OUTPUT_ALONG_N
        *(LOCAL uint*)&slab->values[first.height][first.along] = pair;
#else
        const SlabCoord second = slab_coord(m, n, i + 1);
        slab->values[first.height][first.along] = (ushort)pair;
        slab->values[second.height][second.along] = (ushort)(pair >> 16);
#endif
    }
}

FUNCTION void fill_rounded_slab(LOCAL RoundedSlab* slab, int number, const Accumulators* acc,
                                const LaneEpilogue* own) {
    FOR_EACH_FRAGMENT(m, n) {
        if ((OUTPUT_ALONG_N ? m : n) == number) put_rounded(slab, m, n, &acc->fragments[m][n], own);
    }
}

FUNCTION void copy_results(GLOBAL ushort* output, LOCAL const ushort* results) {
    if (OUTPUT_WIDTH == 8) *(GLOBAL uint4*)output = *(LOCAL const uint4*)results;
    if (OUTPUT_WIDTH == 4) *(GLOBAL uint2*)output = *(LOCAL const uint2*)results;
    if (OUTPUT_WIDTH == 2) *(GLOBAL uint*)output = *(LOCAL const uint*)results;
    if (OUTPUT_WIDTH == 1) *output = *results;
}
#endif

// Stores a vector of accumulators through the general epilogue, or as the partial sums of split-K.
//
// Defined by the solver: ELEMENT_TYPE of A and B; OUTPUT_TYPE; OUTPUT_ALONG_N, which says whether
// columns or rows are neighbours in the output; and OUTPUT_WIDTH, how many of those one access
// stores.
#pragma once

#include "kernels_cl/common/epilogue.cl"
#include "kernels_cl/portable/gemm/access.cl"

#if ELEMENT_TYPE == TYPE_I8
typedef int Accumulator;
#else
typedef real Accumulator;
#endif

// Partial sums are dense, and run the same way as the output. They never number 2^31.
FUNCTION int partial_index(const GemmShape* gemm, int split, GemmCoord coord) {
    const int m = gemm->rows.count;
    const int within = OUTPUT_ALONG_N ? coord.m * gemm->n + coord.n : coord.n * m + coord.m;
    return (split * gemm->batch + coord.batch) * m * gemm->n + within;
}

FUNCTION void store_through_epilogue(const Epilogue* epilogue, const GemmShape* gemm,
                                     GemmCoord coord, Result* values) {
    Outputs outputs = {position_of(gemm, coord), {0, 0, OUTPUT_ALONG_N, {0, 0, 0}}, OUTPUT_WIDTH};
    outputs.step.outer = !OUTPUT_ALONG_N && has_fast_outer(&gemm->rows);
    outputs.step.spatial[SPATIAL_AXES - 1] = !OUTPUT_ALONG_N && !has_fast_outer(&gemm->rows);
    apply_epilogue(epilogue, values, outputs);
    const index_t offset = offset_in(&epilogue->layout->output, outputs.start);
#if OUTPUT_TYPE == TYPE_I8 || OUTPUT_TYPE == TYPE_I32
    STATIC_ASSERT(OUTPUT_WIDTH == 1, "integers are stored one by one");
    const int most = OUTPUT_TYPE == TYPE_I8 ? 127 : INT_MAX;
    const int whole = values[0] >= most        ? most
                      : values[0] <= -most - 1 ? -most - 1
                                               : ROUNDED(values[0]);
    store_integer(OUTPUT_TYPE, epilogue->output, offset, whole);
#else
    store_values(OUTPUT_TYPE, epilogue->output, offset, values, OUTPUT_WIDTH);
#endif
}

// Only fp32 accumulators are ever split.
FUNCTION void store_partials(const GemmShape* gemm, int split, GemmCoord coord,
                             const Result* values, GLOBAL float* partials) {
#if ELEMENT_TYPE != TYPE_I8
    store_values(TYPE_F32, partials, partial_index(gemm, split, coord), values, OUTPUT_WIDTH);
#endif
}

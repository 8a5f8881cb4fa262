// A hook for split-K's reduction (gemm/split_k.cl), which replaces each NaN with what the plain
// formula gives. The partial sums are M-major.
#include "kernels_cl/common/plain_sum.cl"

#define REVIEW_PARAMETERS                                                        \
    , const Correlation shape, const IndexShape rows, BUFFER(const void, input), \
        BUFFER(const void, weights)
#define REVIEW(acc, places)                                                                    \
    const PlainOperands operands = {&shape, ELEMENT_TYPE, START_OF(input), START_OF(weights)}; \
    recompute_nans(acc, places, &rows, &operands)

// Accumulators and places are chosen by comparisons, since an index would take them out of
// registers.
FUNCTION void recompute_nans(real* acc, const int* places, const IndexShape* rows,
                             const PlainOperands* operands) {
    uint nans = 0;
    UNROLL
    for (int i = 0; i < OUTPUT_WIDTH; ++i) nans |= (uint)is_nan(acc[i]) << i;
    NO_UNROLL
    for (int which = 0; nans >> which != 0; ++which) {
        if ((nans >> which & 1) == 0) continue;
        int place = 0;
        UNROLL
        for (int i = 0; i < OUTPUT_WIDTH; ++i) place = i == which ? places[i] : place;
        Position at = decompose(place % rows->count, rows);
        at.inner = place / rows->count % operands->shape->filters;
        at.group = place / rows->count / operands->shape->filters;
        const real sum = plain_sum(operands, at);
        UNROLL
        for (int i = 0; i < OUTPUT_WIDTH; ++i) acc[i] = i == which ? sum : acc[i];
    }
}

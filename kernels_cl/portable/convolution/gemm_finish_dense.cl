// Stores the sums of a split product that needs only scaling, into an output without gaps. Most
// weight gradients are such, and are so small that finding an output's place would take as long as
// all the rest.
#include "kernels_cl/portable/convolution/partial_sums.cl"

KERNEL(THREADS)
finish_dense_product(PARTIALS_PARAMETERS, BUFFER(void, output), const long offset,
                     const float alpha) {
    LOCAL_STORAGE Shares shares;
    real sums[OUTPUT_RUN];
    if (!add_partials(sums, &shares, &partials, START_OF(stored))) return;
    REVIEW_NANS(sums);
    UNROLL
    for (int i = 0; i < OUTPUT_RUN; ++i) sums[i] *= alpha;
#if TRANSPOSES == TRANSPOSES_WRITES
    UNROLL
    for (int i = 0; i < OUTPUT_RUN; ++i) {
        const int place = transposed(own_index(&partials) + i, partials.planes, partials.positions);
        store_element(ELEMENT_TYPE, START_OF(output), (index_t)offset + place, sums[i]);
    }
#else
    store_values(ELEMENT_TYPE, START_OF(output), (index_t)offset + own_index(&partials), sums);
#endif
}

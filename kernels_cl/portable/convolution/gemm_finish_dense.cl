// Stores the sums of a split product that needs only scaling, into an output without gaps. Most
// weight gradients are such, and are so small that finding an output's place would take as long as
// all the rest.
#include "kernels_cl/portable/convolution/partial_sums.cl"

KERNEL(FINISHING_THREADS)
finish_dense_product(const PartialSums partials, GLOBAL const float* stored, GLOBAL void* output,
                     const long offset, const float alpha) {
    LOCAL_STORAGE Shares shares;
    real sums[OUTPUT_RUN];
    if (!add_partials(sums, &shares, &partials, stored)) return;
    UNROLL
    for (int i = 0; i < OUTPUT_RUN; ++i) sums[i] *= alpha;
    store_values(ELEMENT_TYPE, output, (index_t)offset + own_index(&partials), sums);
}

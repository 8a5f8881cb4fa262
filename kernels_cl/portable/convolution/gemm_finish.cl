// Stores the sums of a split product through the epilogue.
#include "kernels_cl/portable/convolution/partial_sums.cl"

FUNCTION Cell cell_of_partial(const Correlation* shape, const Gemm* gemm, int index) {
    const int line_length = OUTPUT_ALONG_FILTERS ? shape->filters : gemm->rows.count;
    const int line_count = OUTPUT_ALONG_FILTERS ? gemm->rows.count : shape->filters;
    const int along = index % line_length;
    const int line = index / line_length % line_count;
    const Cell cell = {index / line_length / line_count, OUTPUT_ALONG_FILTERS ? line : along,
                       OUTPUT_ALONG_FILTERS ? along : line};
    return cell;
}

KERNEL(THREADS)
finish_split_product(PARTIALS_PARAMETERS, const Correlation shape, const Gemm gemm,
                     EPILOGUE_PARAMETERS) {
    LOCAL_STORAGE Shares shares;
    real sums[OUTPUT_RUN];
    if (!add_partials(sums, &shares, &partials, START_OF(stored))) return;
    REVIEW_NANS(sums);
    const Epilogue epilogue = EPILOGUE_OF(&shape);
    store_run(&epilogue, &gemm, cell_of_partial(&shape, &gemm, own_index(&partials)), sums);
}

// Adds up the partial sums of a split product, and stores them through the epilogue. The order of
// the additions is fixed, so results repeat bit for bit, which atomic additions would not give.
#include "kernels_cl/common/gemm.cl"

FUNCTION Cell cell_of_partial(const Correlation* shape, const Gemm* gemm, int index) {
    const int line_length = OUTPUT_ALONG_FILTERS ? shape->filters : gemm->rows.count;
    const int line_count = OUTPUT_ALONG_FILTERS ? gemm->rows.count : shape->filters;
    const int along = index % line_length;
    const int line = index / line_length % line_count;
    const Cell cell = {index / line_length / line_count, OUTPUT_ALONG_FILTERS ? line : along,
                       OUTPUT_ALONG_FILTERS ? along : line};
    return cell;
}

FUNCTION void add_partials(real* sums, GLOBAL const float* partials, int index) {
#if OUTPUT_RUN == 4
    const float4 values = load_four(TYPE_F32, partials, index);
    sums[0] += values.x;
    sums[1] += values.y;
    sums[2] += values.z;
    sums[3] += values.w;
#else
    sums[0] += partials[index];
#endif
}

// Several threads share the splits of each run, since a small result may have a hundred of them.
KERNEL(THREADS)
finish_split_product(const Correlation shape, const Gemm gemm, const int sharing_bits,
                     GLOBAL const float* partials, EPILOGUE_PARAMETERS) {
    LOCAL_STORAGE float shares[OUTPUT_RUN][THREADS];
    const int runs = THREADS >> sharing_bits;
    const int share = local_id() / runs;
    const int per_split = shape.groups * gemm.rows.count * shape.filters;
    const int index = (group_id(0) * runs + local_id() % runs) * OUTPUT_RUN;
    await_earlier_kernels();

    real sums[OUTPUT_RUN] = {0};
    if (index < per_split) {
        for (int split = share; split < gemm.splits; split += 1 << sharing_bits) {
            add_partials(sums, partials, split * per_split + index);
        }
    }
    UNROLL
    for (int i = 0; i < OUTPUT_RUN; ++i) shares[i][local_id()] = sums[i];
    group_barrier();
    if (share > 0 || index >= per_split) return;

    for (int other = local_id() + runs; other < THREADS; other += runs) {
        UNROLL
        for (int i = 0; i < OUTPUT_RUN; ++i) sums[i] += shares[i][other];
    }
    const Epilogue epilogue = EPILOGUE_OF(&shape);
    store_run(&epilogue, &gemm, cell_of_partial(&shape, &gemm, index), sums);
}

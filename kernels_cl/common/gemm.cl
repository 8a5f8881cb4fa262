// From an implicit matrix product's rows and filters to the output tensor, or to partial sums.
//
// Defined by the solver: ELEMENT_TYPE, OUTPUT_ALONG_FILTERS (whether filters or rows are neighbours
// in the output) and OUTPUT_RUN (how many of those neighbours one access stores: 1, 2 or 4).
#pragma once

#include "kernels_cl/common/digits.cl"
#include "kernels_cl/common/epilogue.cl"

// An element of the product.
typedef struct {
    int group;
    int row;
    int filter;
} Cell;

// Partial sums are dense, and run the same way as the output. They never number 2^31.
FUNCTION int partial_index(const Correlation* shape, const Gemm* gemm, int split, Cell cell) {
    const int within = OUTPUT_ALONG_FILTERS ? cell.row * shape->filters + cell.filter
                                            : cell.filter * gemm->rows.count + cell.row;
    return (split * shape->groups + cell.group) * gemm->rows.count * shape->filters + within;
}

FUNCTION void store_values(int type, GLOBAL void* buffer, index_t offset, const real* values) {
#if OUTPUT_RUN == 4
    store_four(type, buffer, offset, make_float4(values[0], values[1], values[2], values[3]));
#elif OUTPUT_RUN == 2
    store_two(type, buffer, offset, values[0], values[1]);
#else
    store_element(type, buffer, offset, values[0]);
#endif
}

// Finishes and stores the OUTPUT_RUN sums that start at `cell`.
FUNCTION void store_run(const Epilogue* epilogue, const Gemm* gemm, Cell cell, real* sums) {
    Run run = {split_digits(cell.row, &gemm->rows), {0, 0, 0, {0, 0, 0}}, OUTPUT_RUN};
    run.start.group = cell.group;
    run.start.inner = cell.filter;
    const bool along_images = gemm->rows.fast_planes.value > 1;
    run.step.inner = OUTPUT_ALONG_FILTERS;
    run.step.outer = !OUTPUT_ALONG_FILTERS && along_images;
    run.step.spatial[SPATIAL_AXES - 1] = !OUTPUT_ALONG_FILTERS && !along_images;

    finish_run(epilogue, sums, run);
    store_values(ELEMENT_TYPE, epilogue->output, offset_in(&epilogue->shape->output, run.start),
                 sums);
}

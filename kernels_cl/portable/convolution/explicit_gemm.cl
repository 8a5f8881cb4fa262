// What comes before and after a library's GEMM: im2col, copying the weights, and the epilogue. In
// each kernel a thread takes one element, and the grid's second axis is groups, or their splits.
#include "kernels_cl/common/correlation.cl"
#include "kernels_cl/common/long_sum.cl"
#include "kernels_cl/portable/convolution/explicit_gemm.h"

typedef struct {
    bool exists;
    int row;
    int column;
    int index;  // Within its matrix.
} Element;

FUNCTION Element element_of_thread(int rows, int columns, bool rows_run_fastest) {
    const int index = group_id(0) * EXPLICIT_GEMM_THREADS + local_id();
    const Element element = {index < rows * columns,
                             rows_run_fastest ? index % rows : index / columns,
                             rows_run_fastest ? index / rows : index % columns, index};
    return element;
}

// The last splits may overhang K, and have zeros there.
FUNCTION int k_of(const GemmBlock* block, int column) {
    return block->first_k + group_id(1) % block->splits * block->k + column;
}

FUNCTION Position position_of_row(const GemmBlock* block, int group, int row) {
    Position at = decompose(block->first_row + row, &block->all_rows);
    at.group = group;
    return at;
}

KERNEL(EXPLICIT_GEMM_THREADS)
unfold_input(const Correlation shape, const GemmBlock block, BUFFER(real, matrices),
             BUFFER(const void, input)) {
    GLOBAL real* matrices = START_OF(matrices);
    const Element element = element_of_thread(block.rows, block.k, block.rows_run_fastest);
    if (!element.exists) return;
    const int k = k_of(&block, element.column);
    const Position tap = decompose(k, &block.all_ks);
    Position at = position_of_row(&block, group_id(1) / block.splits, element.row);
    at.inner = tap.outer;
    bool is_inside = k < block.all_ks.count;
    FOR_EACH_SPATIAL_AXIS(axis) {
        at.spatial[axis] = coordinate_of(shape.axes[axis], at.spatial[axis], tap.spatial[axis]);
        is_inside &= is_within(at.spatial[axis], shape.axes[axis].input);
    }
    matrices[group_id(1) * block.rows * block.k + element.index] =
        is_inside ? ((GLOBAL const real*)START_OF(input))[offset_in(&shape.input, at)] : 0;
}

KERNEL(EXPLICIT_GEMM_THREADS)
copy_weights(const Correlation shape, const GemmBlock block, BUFFER(real, matrices),
             BUFFER(const void, weights)) {
    GLOBAL real* matrices = START_OF(matrices);
    const Element element = element_of_thread(shape.filters, block.k, false);
    if (!element.exists) return;
    const int k = k_of(&block, element.column);
    Position at = decompose(k, &block.all_ks);
    at.group = group_id(1) / block.splits;
    at.inner = at.outer;
    at.outer = element.row;
    matrices[block.weights + group_id(1) * shape.filters * block.k + element.index] =
        k < block.all_ks.count
            ? ((GLOBAL const real*)START_OF(weights))[offset_in(&shape.weights, at)]
            : 0;
}

KERNEL(EXPLICIT_GEMM_THREADS)
store_results(const Correlation shape, const GemmBlock block, BUFFER(const real, matrices),
              EPILOGUE_PARAMETERS) {
    GLOBAL const real* matrices = START_OF(matrices);
    const Element element = element_of_thread(block.rows, shape.filters, block.rows_run_fastest);
    if (!element.exists) return;
    const Epilogue epilogue = EPILOGUE_OF(&shape.epilogue);
    Position at = position_of_row(&block, group_id(1), element.row);
    at.inner = element.column;
    LongSum sum = {0, 0};
    for (int split = 0; split < block.splits; ++split) {
        const int matrix = group_id(1) * block.splits + split;
        long_sum_add(&sum,
                     matrices[block.results + matrix * block.rows * shape.filters + element.index]);
    }
    store_output(&epilogue, at, long_sum_total(sum));
}

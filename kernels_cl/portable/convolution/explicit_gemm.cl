// What comes before and after a library's matrix product: unfolding the input, copying the weights,
// and the epilogue. In each kernel a thread takes one element, and the grid's second axis is
// groups.
#include "kernels_cl/common/digits.cl"
#include "kernels_cl/common/epilogue.cl"
#include "kernels_cl/portable/convolution/explicit_gemm.h"

typedef struct {
    bool exists;
    int line;
    int column;
    int index;  // Among all the groups' matrices.
} Element;

FUNCTION Element element_of_thread(int lines, int columns, bool lines_run_fastest) {
    const int index = group_id(0) * EXPLICIT_GEMM_THREADS + local_id();
    const Element element = {
        index < lines * columns, lines_run_fastest ? index % lines : index / columns,
        lines_run_fastest ? index / lines : index % columns, group_id(1) * lines * columns + index};
    return element;
}

FUNCTION Position position_of_row(const ProductBlock* block, int row) {
    Position at = split_digits(block->first_row + row, &block->all_rows);
    at.group = group_id(1);
    return at;
}

KERNEL(EXPLICIT_GEMM_THREADS)
unfold_input(const Correlation shape, const ProductBlock block, GLOBAL real* matrices,
             GLOBAL const void* input) {
    const Element element = element_of_thread(block.rows, block.depth, block.rows_run_fastest);
    if (!element.exists) return;
    const Position tap = split_digits(block.first_depth + element.column, &block.all_depth);
    Position at = position_of_row(&block, element.line);
    at.inner = tap.outer;
    bool is_inside = true;
    UNROLL
    for (int axis = 0; axis < SPATIAL_AXES; ++axis) {
        const Axis along = shape.axes[axis];
        at.spatial[axis] =
            at.spatial[axis] * along.stride - along.padding + tap.spatial[axis] * along.dilation;
        is_inside &= is_within(at.spatial[axis], along.input);
    }
    matrices[block.input + element.index] =
        is_inside ? ((GLOBAL const real*)input)[offset_in(&shape.input, at)] : 0;
}

KERNEL(EXPLICIT_GEMM_THREADS)
copy_weights(const Correlation shape, const ProductBlock block, GLOBAL real* matrices,
             GLOBAL const void* weights) {
    const Element element = element_of_thread(shape.filters, block.depth, false);
    if (!element.exists) return;
    Position at = split_digits(block.first_depth + element.column, &block.all_depth);
    at.group = group_id(1);
    at.inner = at.outer;
    at.outer = element.line;
    matrices[block.weights + element.index] =
        ((GLOBAL const real*)weights)[offset_in(&shape.weights, at)];
}

KERNEL(EXPLICIT_GEMM_THREADS)
store_product(const Correlation shape, const ProductBlock block, GLOBAL const real* matrices,
              EPILOGUE_PARAMETERS) {
    const Element element = element_of_thread(block.rows, shape.filters, block.rows_run_fastest);
    if (!element.exists) return;
    const Epilogue epilogue = EPILOGUE_OF(&shape);
    Position at = position_of_row(&block, element.line);
    at.inner = element.column;
    // A phase that meets no tap has no product.
    store_sum(&epilogue, at, block.all_depth.count > 0 ? matrices[block.sums + element.index] : 0);
}

// What comes before and after a library's matrix product: unfolding the input, copying the weights,
// and the epilogue. In each kernel a thread takes one element, and the grid's second axis is
// groups, or their slices.
#include "kernels_cl/common/correlation.cl"
#include "kernels_cl/common/long_sum.cl"
#include "kernels_cl/portable/convolution/explicit_gemm.h"

typedef struct {
    bool exists;
    int line;
    int column;
    int index;  // Within its matrix.
} Element;

FUNCTION Element element_of_thread(int lines, int columns, bool lines_run_fastest) {
    const int index = group_id(0) * EXPLICIT_GEMM_THREADS + local_id();
    const Element element = {index < lines * columns,
                             lines_run_fastest ? index % lines : index / columns,
                             lines_run_fastest ? index / lines : index % columns, index};
    return element;
}

// The last slices may overhang the depth, and have zeros there.
FUNCTION int depth_of(const ProductBlock* block, int column) {
    return block->first_depth + group_id(1) % block->slices * block->depth + column;
}

FUNCTION Position position_of_row(const ProductBlock* block, int group, int row) {
    Position at = decompose(block->first_row + row, &block->all_rows);
    at.group = group;
    return at;
}

KERNEL(EXPLICIT_GEMM_THREADS)
unfold_input(const Correlation shape, const ProductBlock block, BUFFER(real, matrices),
             BUFFER(const void, input)) {
    GLOBAL real* matrices = START_OF(matrices);
    const Element element = element_of_thread(block.rows, block.depth, block.rows_run_fastest);
    if (!element.exists) return;
    const int depth = depth_of(&block, element.column);
    const Position tap = decompose(depth, &block.all_depth);
    Position at = position_of_row(&block, group_id(1) / block.slices, element.line);
    at.inner = tap.outer;
    bool is_inside = depth < block.all_depth.count;
    UNROLL
    for (int axis = 0; axis < SPATIAL_AXES; ++axis) {
        const Axis along = shape.axes[axis];
        at.spatial[axis] =
            at.spatial[axis] * along.stride - along.padding + tap.spatial[axis] * along.dilation;
        is_inside &= is_within(at.spatial[axis], along.input);
    }
    matrices[block.input + group_id(1) * block.rows * block.depth + element.index] =
        is_inside ? ((GLOBAL const real*)START_OF(input))[offset_in(&shape.input, at)] : 0;
}

KERNEL(EXPLICIT_GEMM_THREADS)
copy_weights(const Correlation shape, const ProductBlock block, BUFFER(real, matrices),
             BUFFER(const void, weights)) {
    GLOBAL real* matrices = START_OF(matrices);
    const Element element = element_of_thread(shape.filters, block.depth, false);
    if (!element.exists) return;
    const int depth = depth_of(&block, element.column);
    Position at = decompose(depth, &block.all_depth);
    at.group = group_id(1) / block.slices;
    at.inner = at.outer;
    at.outer = element.line;
    matrices[block.weights + group_id(1) * shape.filters * block.depth + element.index] =
        depth < block.all_depth.count
            ? ((GLOBAL const real*)START_OF(weights))[offset_in(&shape.weights, at)]
            : 0;
}

KERNEL(EXPLICIT_GEMM_THREADS)
store_product(const Correlation shape, const ProductBlock block, BUFFER(const real, matrices),
              EPILOGUE_PARAMETERS) {
    GLOBAL const real* matrices = START_OF(matrices);
    const Element element = element_of_thread(block.rows, shape.filters, block.rows_run_fastest);
    if (!element.exists) return;
    const Epilogue epilogue = EPILOGUE_OF(&shape.epilogue);
    Position at = position_of_row(&block, group_id(1), element.line);
    at.inner = element.column;
    LongSum sum = {0, 0};
    for (int slice = 0; slice < block.slices; ++slice) {
        const int matrix = group_id(1) * block.slices + slice;
        long_sum_add(&sum,
                     matrices[block.sums + matrix * block.rows * shape.filters + element.index]);
    }
    store_output(&epilogue, at, long_sum_total(sum));
}

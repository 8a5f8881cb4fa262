// The second half of a data gradient with few filters. A matmul has multiplied each position of the
// input by all the weights, and a thread adds up the products that fall on one position of the
// output.
//
// In the shape, the input's view finds a position's row of products, and the weights' view finds a
// filter and a tap within it. The filter is not dilated.
//
// Defined by the solver: THREADS.
#include "kernels_cl/common/correlation.cl"
#include "kernels_cl/common/long_sum.cl"

// Along an axis, the inputs that reach an output, and the tap that brings the first of them.
typedef struct {
    int first;
    int count;
    int tap;
} Overlap;

// How many inputs lie before a coordinate of the dilated input.
FUNCTION int inputs_before(Axis axis, int coordinate) {
    return coordinate <= 0 ? 0 : min((coordinate - 1) / axis.input_dilation + 1, axis.input);
}

FUNCTION Overlap overlap_at(Axis axis, int output) {
    const int start = output - axis.padding;
    const int first = inputs_before(axis, start);
    const int count = inputs_before(axis, start + axis.taps) - first;
    const Overlap overlap = {first, count, count > 0 ? first * axis.input_dilation - start : 0};
    return overlap;
}

KERNEL(THREADS)
overlap_add(const Correlation shape, const IndexShape positions, BUFFER(const float, products),
            EPILOGUE_PARAMETERS) {
    const int index = group_id(0) * THREADS + local_id();
    if (index >= positions.count) return;
    Position at = decompose(index, &positions);
    at.inner = group_id(1);

    Position input = {0, at.outer, 0, {0, 0, 0}}, tap = {0, at.inner, 0, {0, 0, 0}};
    int counts[SPATIAL_AXES];
    index_t steps[SPATIAL_AXES];
    FOR_EACH_SPATIAL_AXIS(axis) {
        const Overlap overlap = overlap_at(shape.axes[axis], at.spatial[axis]);
        input.spatial[axis] = overlap.first;
        tap.spatial[axis] = overlap.tap;
        counts[axis] = overlap.count;
        steps[axis] = (index_t)(shape.input.spatial[axis] +
                                shape.weights.spatial[axis] * shape.axes[axis].input_dilation);
    }
    GLOBAL const float* products = START_OF(products);
    const index_t first = offset_in(&shape.input, input) + offset_in(&shape.weights, tap);
    LongSum sum = {0, 0};
    for (int layer = 0; layer < counts[0]; ++layer) {
        for (int row = 0; row < counts[1]; ++row) {
            const index_t start = first + layer * steps[0] + row * steps[1];
            for (int column = 0; column < counts[2]; ++column)
                long_sum_add(&sum, products[start + column * steps[2]]);
        }
    }
    const Epilogue epilogue = EPILOGUE_OF(&shape.epilogue);
    store_output(&epilogue, at, long_sum_total(sum));
}

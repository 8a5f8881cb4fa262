// The general convolution: a thread sums one output at a time, for any strides, types and sizes.
// It is the plain statement of what the faster kernels compute.
//
// Defined by the solver: THREADS, VECTORISED_TENSORS, SUM_INTEGERS, COMPUTE_IN_DOUBLE, WIDE_INDEX.
#include "kernels_cl/common/plain_sum.cl"

FUNCTION int take_remainder(index_t* number, int radix) {
    const int remainder = (int)(*number % radix);
    *number /= radix;
    return remainder;
}

// Neighbouring threads take neighbouring outputs, whether those are filters or positions.
FUNCTION Position output_position(const Correlation* shape, index_t index) {
    const bool filters_innermost = shape->epilogue.output.inner == 1;
    Position at = {0, 0, 0, {0, 0, 0}};
    if (filters_innermost) {
        at.inner = take_remainder(&index, shape->filters);
        at.group = take_remainder(&index, shape->groups);
    }
    UNROLL
    for (int axis = SPATIAL_AXES - 1; axis >= 0; --axis) {
        at.spatial[axis] = take_remainder(&index, shape->axes[axis].output);
    }
    if (!filters_innermost) {
        at.inner = take_remainder(&index, shape->filters);
        at.group = take_remainder(&index, shape->groups);
    }
    at.outer = (int)index;
    return at;
}

KERNEL(THREADS)
convolve_general(const Correlation shape, const long output_count, BUFFER(const void, input),
                 BUFFER(const void, weights), EPILOGUE_PARAMETERS) {
    const Epilogue epilogue = EPILOGUE_OF(&shape.epilogue);
    const PlainOperands operands = {&shape, shape.input_type, START_OF(input), START_OF(weights)};
    const index_t stride = (index_t)group_count(0) * THREADS;
    for (index_t index = (index_t)group_id(0) * THREADS + local_id(); index < output_count;
         index += stride) {
        const Position at = output_position(&shape, index);
        const sum_t sum = plain_sum(&operands, at);
#if SUM_INTEGERS
        store_wrapping(&epilogue, at, sum);
#else
        store_output(&epilogue, at, sum);
#endif
    }
}

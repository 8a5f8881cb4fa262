// The general convolution: a thread sums one output at a time, for any strides, types and sizes.
// It is the plain statement of what the faster kernels compute.
//
// Defined by the solver: THREADS, VECTORISED_TENSORS, SUM_INTEGERS, COMPUTE_IN_DOUBLE, WIDE_INDEX.
#include "kernels_cl/common/epilogue.cl"

#if SUM_INTEGERS
typedef int sum_t;
#else
typedef real sum_t;
#endif

FUNCTION int take_remainder(index_t* number, int radix) {
    const int remainder = (int)(*number % radix);
    *number /= radix;
    return remainder;
}

// Neighbouring threads take neighbouring outputs, whether those are filters or positions.
FUNCTION Position output_position(const Correlation* shape, index_t index) {
    const bool filters_innermost = shape->output.inner == 1;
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

// The element that a tap reads, or -1 if it falls in the padding or between two elements.
FUNCTION int input_coordinate(Axis axis, int position, int tap) {
    int coordinate = position * axis.stride - axis.padding + tap * axis.dilation;
    if (axis.spacing > 1)
        coordinate = coordinate % axis.spacing == 0 ? coordinate / axis.spacing : -1;
    return is_within(coordinate, axis.input) ? coordinate : -1;
}

FUNCTION sum_t sum_channels(const Correlation* shape, GLOBAL const void* input, Position pixel,
                            GLOBAL const void* weights, Position tap) {
    const int type = shape->input_type;
    sum_t sum = 0;
    for (int channel = 0; channel < shape->channels; ++channel) {
        pixel.inner = channel;
        tap.inner = channel;
        sum += (sum_t)load_element(type, input, offset_in(&shape->input, pixel)) *
               (sum_t)load_element(type, weights, offset_in(&shape->weights, tap));
    }
    return sum;
}

FUNCTION sum_t sum_window(const Correlation* shape, GLOBAL const void* input,
                          GLOBAL const void* weights, Position at) {
    sum_t sum = 0;
    for (int depth_tap = 0; depth_tap < shape->axes[0].taps; ++depth_tap) {
        const int depth = input_coordinate(shape->axes[0], at.spatial[0], depth_tap);
        for (int row_tap = 0; depth >= 0 && row_tap < shape->axes[1].taps; ++row_tap) {
            const int row = input_coordinate(shape->axes[1], at.spatial[1], row_tap);
            for (int column_tap = 0; row >= 0 && column_tap < shape->axes[2].taps; ++column_tap) {
                const int column = input_coordinate(shape->axes[2], at.spatial[2], column_tap);
                const Position pixel = {at.group, at.outer, 0, {depth, row, column}};
                const Position tap = {at.group, at.inner, 0, {depth_tap, row_tap, column_tap}};
                if (column >= 0) sum += sum_channels(shape, input, pixel, weights, tap);
            }
        }
    }
    return sum;
}

// An integer sum that nothing changes must not pass through a float, which would round it.
FUNCTION bool stays_integer(const Epilogue* epilogue) {
    const Correlation* shape = epilogue->shape;
    return SUM_INTEGERS && shape->output_type != TYPE_F32 && epilogue->scalars.alpha == 1 &&
           shape->steps == 0 && shape->activation == ACTIVATION_IDENTITY;
}

KERNEL(THREADS)
convolve_general(const Correlation shape, const long output_count, GLOBAL const void* input,
                 GLOBAL const void* weights, EPILOGUE_PARAMETERS) {
    const Epilogue epilogue = EPILOGUE_OF(&shape);
    const index_t stride = (index_t)group_count(0) * THREADS;
    for (index_t index = (index_t)group_id(0) * THREADS + local_id(); index < output_count;
         index += stride) {
        const Position at = output_position(&shape, index);
        const sum_t sum = sum_window(&shape, input, weights, at);
        if (stays_integer(&epilogue)) {
            store_integer(shape.output_type, output, offset_in(&shape.output, at), (int)sum);
        } else {
            store_sum(&epilogue, at, (real)sum);
        }
    }
}

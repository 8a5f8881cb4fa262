// One sum of a correlation by the plain formula, for any strides, types and sizes.
//
// The general solver is made of this. Faster kernels fall back on it where their own result cannot
// be trusted: some multiply by zeros that the formula does not have, or transform their operands,
// and either can turn an infinity into a NaN or carry one to a neighbour. A sum stops once it is
// NaN, so that tensors full of NaNs cost little.
//
// A program for int8 data defines SUM_INTEGERS.
#pragma once

#include "kernels_cl/common/correlation.cl"
#include "kernels_cl/common/long_sum.cl"

typedef struct {
    const Correlation* shape;
    int type;
    GLOBAL const void* input;
    GLOBAL const void* weights;
} PlainOperands;

#if SUM_INTEGERS
typedef int sum_t;
typedef struct {
    int rounded;
} PlainTotal;

FUNCTION void add_block(PlainTotal* total, int block) {
    total->rounded += block;
}
#else
typedef real sum_t;
typedef LongSum PlainTotal;

FUNCTION void add_block(PlainTotal* total, real block) {
    long_sum_add(total, block);
}
#endif

FUNCTION bool is_nan(sum_t value) {
    return value != value;
}

// The element that a tap reads, or -1 if it falls in the padding or between two elements.
FUNCTION int input_coordinate(Axis axis, int position, int tap) {
    int coordinate = coordinate_of(axis, position, tap);
    if (axis.input_dilation > 1)
        coordinate = coordinate % axis.input_dilation == 0 ? coordinate / axis.input_dilation : -1;
    return is_within(coordinate, axis.input) ? coordinate : -1;
}

// The products of `length` channels of one tap, unrolled so that several loads are in flight.
FUNCTION sum_t sum_block(const PlainOperands* operands, Position pixel, Position tap, int length,
                         bool adds_magnitudes) {
    const Correlation* shape = operands->shape;
    sum_t sum = 0;
#pragma unroll 4
    for (int i = 0; i < length; ++i, ++pixel.inner, ++tap.inner) {
        const real value =
            load_element(operands->type, operands->input, offset_in(&shape->input, pixel));
        sum += adds_magnitudes
                   ? (sum_t)fabs(value)
                   : (sum_t)value * (sum_t)load_element(operands->type, operands->weights,
                                                        offset_in(&shape->weights, tap));
    }
    return sum;
}

// Moves to the first channel of the next tap. After the last, the first coordinate is past its end.
FUNCTION void next_tap(Position* tap, const Axis* axes) {
    tap->inner = 0;
    if (++tap->spatial[2] < axes[2].taps) return;
    tap->spatial[2] = 0;
    if (++tap->spatial[1] < axes[1].taps) return;
    tap->spatial[1] = 0;
    ++tap->spatial[0];
}

// One loop walks the taps and their blocks. NVIDIA's assembler takes a deep nest for the hottest
// code of its kernel, and spills the accumulators of the real main loop to suit it.
FUNCTION sum_t sum_window(const PlainOperands* operands, Position at, bool adds_magnitudes) {
    enum { LONGEST_BLOCK = 32 };
    const Correlation* shape = operands->shape;
    PlainTotal total = {0};
    if (shape->axes[1].taps == 0 || shape->axes[2].taps == 0) return 0;
    Position tap = {at.group, at.inner, 0, {0, 0, 0}};
    NO_UNROLL
    while (tap.spatial[0] < shape->axes[0].taps && !is_nan(total.rounded)) {
        Position pixel = {at.group, at.outer, tap.inner, {0, 0, 0}};
        bool meets_input = true;
        FOR_EACH_SPATIAL_AXIS(axis) {
            pixel.spatial[axis] =
                input_coordinate(shape->axes[axis], at.spatial[axis], tap.spatial[axis]);
            meets_input &= pixel.spatial[axis] >= 0;
        }
        // The sum's first block is one term, which may already be a NaN.
        const int length = min(total.rounded == 0 && tap.inner == 0 ? 1 : (int)LONGEST_BLOCK,
                               shape->channels - tap.inner);
        if (meets_input)
            add_block(&total, sum_block(operands, pixel, tap, length, adds_magnitudes));
        tap.inner += length;
        if (!meets_input || tap.inner == shape->channels) next_tap(&tap, shape->axes);
    }
    return total.rounded;
}

FUNCTION sum_t plain_sum(const PlainOperands* operands, Position at) {
    return sum_window(operands, at, false);
}

// Whether an output reads a NaN, which settles the sums of all the filters at its position.
FUNCTION bool window_holds_nan(const PlainOperands* operands, Position at) {
    return is_nan(sum_window(operands, at, true));
}

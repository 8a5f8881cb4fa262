// Takes one phase of a correlation whose input is dilated, as the host does for the kernels that
// need a launch for each (core/ops/convolution/correlation.hpp).
//
// Along each axis, the two dilations have no common factor. So each of the first taps starts one
// phase, and numbering the phases by it puts those with the most taps first.
#pragma once

#include "kernels_cl/common/correlation.cl"
#include "kernels_cl/portable/convolution/phases.h"

FUNCTION int divide_down(int number, FastDivmod divisor) {
    return number < 0 ? -1 - divide(-1 - number, divisor) : divide(number, divisor);
}

FUNCTION void take_every(View* view, int axis, int first, int step) {
    view->offset += first * (index_t)view->spatial[axis];
    view->spatial[axis] = step * (index_t)view->spatial[axis];
}

// `longest` becomes the number of places below `end`, from `first` on and `step` apart, which is
// returned too, since a divisor cannot be 0.
FUNCTION int shorten(FastDivmod* longest, FastDivmod fewer, int first, int step, int end) {
    const int length = (int)longest->value;
    const bool is_short = first + (length - 1) * step >= end;
    longest->value = is_short ? fewer.value : longest->value;
    longest->multiplier = is_short ? fewer.multiplier : longest->multiplier;
    longest->shift = is_short ? fewer.shift : longest->shift;
    return length - is_short;
}

// `gemm` and `k` start as those of a phase that is the longest along every axis.
FUNCTION void take_phase(Correlation* shape, GemmShape* gemm, IndexShape* k, const Phases* phases,
                         int number) {
    gemm->rows.count = shape->images;
    gemm->k = shape->channels;
    UNROLL
    for (int index = SPATIAL_AXES - 1; index >= 0; --index) {
        const AxisPhases* along = &phases->axes[index];
        Axis* axis = &shape->axes[index];
        const int step = axis->input_dilation;
        const int first_tap = divmod(&number, along->count);
        const int reach = axis->padding - first_tap * axis->dilation;
        axis->padding = divide_down(reach, along->count);
        const int first_output = reach - axis->padding * step;

        gemm->k *= shorten(&k->spatial[index], along->fewer_taps, first_tap, step, axis->taps);
        gemm->rows.count *= shorten(&gemm->rows.spatial[index], along->fewer_outputs, first_output,
                                    step, axis->output);
        take_every(&shape->weights, index, first_tap, step);
        take_every(&shape->epilogue.output, index, first_output, step);
        take_every(&shape->epilogue.residual, index, first_output, step);
        take_every(&shape->epilogue.bias, index, first_output, step);
        take_every(&shape->epilogue.statistics, index, first_output, step);
    }
}

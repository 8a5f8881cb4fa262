// From a number to the place that it counts to.
#pragma once

#include "kernels_cl/common/correlation.cl"
#include "kernels_cl/common/divisor.cl"
#include "kernels_cl/common/gemm.h"

// The plane comes back as `outer`.
FUNCTION Position split_digits(int index, const Digits* digits) {
    Position at = {0, 0, 0, {0, 0, 0}};
    at.outer = take_digit(&index, digits->fast_planes);
    UNROLL
    for (int axis = SPATIAL_AXES - 1; axis >= 0; --axis) {
        at.spatial[axis] = take_digit(&index, digits->spatial[axis]);
    }
    at.outer += index;
    return at;
}

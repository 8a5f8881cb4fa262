// What every convolution kernel starts from: the correlation, and its epilogue.
#pragma once

#include "kernels_cl/common/epilogue.cl"
// After the type `real`, which it uses.
#include "kernels_cl/common/correlation.h"

// Where an output reads the input through a tap, which may be in the padding.
FUNCTION int coordinate_of(Axis axis, int output, int tap) {
    return output * axis.stride - axis.padding + tap * axis.dilation;
}

// Where an output's first tap reads.
FUNCTION Position window_origin(const Correlation* shape, Position at) {
    FOR_EACH_SPATIAL_AXIS(axis) {
        at.spatial[axis] = coordinate_of(shape->axes[axis], at.spatial[axis], 0);
    }
    return at;
}

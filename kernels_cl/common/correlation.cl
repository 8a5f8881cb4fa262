// What every convolution kernel starts from: the correlation, and its epilogue.
#pragma once

#include "kernels_cl/common/epilogue.cl"
// After the type `real`, which it uses.
#include "kernels_cl/common/correlation.h"

// Where an output's first tap reads the input, which may be in the padding.
FUNCTION Position window_origin(const Correlation* shape, Position at) {
    UNROLL
    for (int axis = 0; axis < SPATIAL_AXES; ++axis) {
        at.spatial[axis] = at.spatial[axis] * shape->axes[axis].stride - shape->axes[axis].padding;
    }
    return at;
}

// Shared by host and kernels: the one computation that every convolution kernel performs.
//
//   output[group, image, filter, position] = epilogue(sum over channel and tap of
//       input[group, image, channel, position * stride - padding + tap * dilation] *
//       weights[group, filter, channel, tap])
//
// Both gradients have this form too, with the tensors in other roles. The host says which by its
// choice of strides (core/ops/convolution/correlation.hpp), so a kernel need know no direction.
#pragma once

#include "kernels_cl/common/epilogue.h"

// A 2-D convolution has three axes too, with a depth of 1.
typedef struct {
    int input;  // The lengths of the input, the filter and the output.
    int taps;
    int output;
    int stride;
    int dilation;
    int padding;  // Before the input. It may be negative.
    // The input's elements stand this far apart, with zeros between, as in a strided convolution's
    // data gradient. Most kernels are given the phases of such a correlation, which have none.
    int input_dilation;
} Axis;

// In a View, `outer` is the image, or in the weights the filter. `inner` is the channel, or in the
// output the filter.
typedef struct {
    int groups;
    int images;
    int channels;  // In each group, as are the filters.
    int filters;
    Axis axes[SPATIAL_AXES];
    int input_type;  // Also that of the weights.
    View input;
    View weights;
    EpilogueLayout epilogue;
} Correlation;

// Shared by host and kernels: the one computation that every convolution kernel performs.
//
//   output[group, image, filter, position] = epilogue(sum over channel and tap of
//       input[group, image, channel, position * stride - padding + tap * dilation] *
//       weights[group, filter, channel, tap])
//
// Both gradients have this form too, with the tensors in other roles. The host says which by its
// choice of strides (core/ops/convolution/correlation.hpp), so no kernel knows a direction.
#pragma once

// Always three: a 2-D convolution has a depth of 1.
#define SPATIAL_AXES 3

typedef struct {
    int input;  // The lengths of the input, the filter and the output.
    int taps;
    int output;
    int stride;
    int dilation;
    int padding;  // Before the input. It may be negative.
    // The input's elements stand this far apart, with zeros between. Only the general kernel reads
    // it: the others are given the phases of such a correlation, each with a spacing of 1.
    int spacing;
} Axis;

// The channel axis of a vectorised tensor, which no single stride describes.
typedef struct {
    long block_stride;
    int bits;  // Of a channel's lane in its block; 0 if the tensor is not vectorised.
    int is_outer;
    long per_group;
} Lanes;

// A tensor's strides, in elements. They are 0 where it broadcasts, and may be negative.
typedef struct {
    long offset;
    long group;
    long outer;  // Between images; in the weights, between filters.
    long inner;  // Between channels; in the output and its like, between filters.
    long spatial[SPATIAL_AXES];
    Lanes lanes;
} View;

// The epilogue's optional steps, in their order. The sum is first scaled by alpha, and the
// activation comes last.
#define STEP_BLEND 1  // Adds beta times the old output.
#define STEP_RESIDUAL 2
#define STEP_BIAS 4
#define STEP_NORMALIZE 8  // Batch-norm inference.

typedef struct {
    int groups;
    int images;
    int channels;  // In each group, as are the filters.
    int filters;
    Axis axes[SPATIAL_AXES];
    int steps;
    int activation;
    int input_type;  // Also that of the weights.
    int output_type;
    int residual_type;
    int bias_type;
    int statistics_type;
    View input;
    View weights;
    View output;
    View residual;
    View bias;
    View statistics;  // Of all four batch-norm parameters.
} Correlation;

typedef struct {
    real alpha;
    real beta;
    real residual_scale;
    real epsilon;
    real activation_alpha;
    real activation_beta;
    real activation_gamma;
} EpilogueScalars;

// Shared by host and kernels: what a GEMM's epilogue does, and where its tensors lie.
//
//   output = activate(normalize(alpha * accumulator + beta * output + scale * residual + bias))
#pragma once

#include "kernels_cl/common/view.h"

// The optional steps, in their order.
#define STEP_BLEND 1  // Adds beta times the old output.
#define STEP_RESIDUAL 2
#define STEP_BIAS 4
#define STEP_NORMALIZE 8  // Batch-norm inference.

// The folded epilogue has those that read a tensor like the output, and those of each column.
#define ADDEND_STEPS (STEP_BLEND | STEP_RESIDUAL)
#define COLUMN_STEPS (STEP_BIAS | STEP_NORMALIZE)

// In each view, `group` steps through the GEMM's batch and `inner` through its columns.
typedef struct {
    int steps;
    int activation;
    int output_type;
    int residual_type;
    int bias_type;
    int statistics_type;
    View output;
    View residual;
    View bias;
    View statistics;  // Of all four batch-norm parameters.
} EpilogueLayout;

typedef struct {
    real alpha;
    real beta;
    real residual_scale;
    real epsilon;
    real activation_alpha;
    real activation_beta;
    real activation_gamma;
} EpilogueScalars;

// Shared by host and kernels: a layer, group or T5 norm in either direction.
#pragma once

#include "kernels_cl/common/rows.h"

// The tensors of its walks.
#define LAYER_X 0
#define LAYER_OUTPUT 1      // y, or backward dx.
#define LAYER_SECOND 2      // What is added to x, or backward dy.
#define LAYER_PARAMETERS 3  // The weight, the bias and their gradients.
#define LAYER_STATISTICS 4

// Backward, a team sums the parameters' gradients over this many rows between Kahan steps.
#define LAYER_BLOCK_ROWS 128

typedef struct {
    Rows shape;
    long row_length;  // In elements.
    // Backward, each team sums the parameters' gradients over its own rows: first come all the
    // teams' sums for the weight, and from this element on those for the bias.
    long bias_sums;
    long carried_sums;  // Teams with several blocks of rows have a second such pair from here on.
    int parameter_type;
    int statistic_type;
    int centres;  // T5's norm does not, and has no bias.
    int is_affine;
    int has_addend;
    int keeps_mean;
    int keeps_rstd;
    int sums_gradients;
} LayerNorm;

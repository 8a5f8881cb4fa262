// Shared by host and kernels: a softmax in either direction.
#pragma once

#include "kernels_cl/common/rows.h"

// The tensors of its walks.
#define SOFTMAX_INPUT 0   // x, or backward y.
#define SOFTMAX_OUTPUT 1  // y, or backward dx.
#define SOFTMAX_DY 2
#define SOFTMAX_SUMS 3  // Has no buffer, and only tells the rows apart.

typedef struct {
    Rows shape;
    int takes_logarithm;
    int blends;
} Softmax;

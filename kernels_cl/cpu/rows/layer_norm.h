// Shared by host and kernels: a layer, group or T5 norm on a CPU.
#pragma once

#include "kernels_cl/cpu/rows/tiles.h"

// The type of a tensor that is not written.
#define ABSENT (-1)

typedef struct {
    Tiling shape;
    // Backward, each item sums the parameters' gradients over its own rows, in an array
    // [items][2][sum_vectors] of fp64 vectors that has the weight's before the bias's.
    long sum_vectors;
    int items;
    int members;  // So many neighbouring rows share their statistics: the channels of a group.
    int keeps_mean;
    int keeps_rstd;
    int weight_gradient_type;
    int bias_gradient_type;
} TiledNorm;

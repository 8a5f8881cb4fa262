// Shared by host and kernels: a layer, group or T5 norm on a CPU.
#pragma once

#include "kernels_cl/cpu/rows/tiles.h"

// The type of a tensor that is not written.
#define ABSENT (-1)

typedef struct {
    Tiling shape;
    // Backward, each item sums the parameters' gradients over its own rows. It has an array
    // [sum_vectors] of partial sums in fp32, and if it has too many rows for those, one of totals
    // in fp64. All the items' partial sums come first.
    long sum_vectors;
    int has_totals;
    int items;
    // Forward, the layers of few tiles are cut into parts, whose moments an earlier launch sums.
    int parts;
    int members;  // So many neighbouring rows share their statistics: the channels of a group.
    int keeps_mean;
    int keeps_rstd;
    int weight_gradient_type;
    int bias_gradient_type;
} TiledNorm;

// What one part of the layers adds to a row's moments.
typedef struct {
    double pivot;
    double distances;
    double squares;
} PartMoments;

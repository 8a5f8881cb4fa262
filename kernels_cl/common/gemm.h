// Shared by host and kernels: a correlation seen as a matrix product, one for each group.
//
// A row is an image and an output position, a column is a filter, and the depth that is summed over
// is a channel and a tap. The matrices are implicit: they are gathered from the tensors tile by
// tile.
#pragma once

#include "kernels_cl/common/divisor.h"

// How a row or a depth splits into a plane (an image, or a channel) and three spatial coordinates.
// The plane is the fastest digit where that makes neighbours adjacent in memory, else the slowest.
typedef struct {
    int count;
    Divisor fast_planes;  // The number of planes, or 1.
    Divisor spatial[3];
} Digits;

typedef struct {
    Digits rows;
    Digits depth;
    Divisor filter_tiles;
    // A product with few tiles is split along its depth, to fill the device. The splits then store
    // partial sums, and a second kernel adds them in a fixed order.
    int splits;
    int depth_per_split;
} Gemm;

// Shared by host and kernels: a correlation as Winograd's F(2x2, 3x3).
//
// A tile is 2x2 outputs, and reads a patch of 4x4 inputs. Patch and filter are each transformed to
// 16 points, and every point has its own matrix product, of tiles by filters.
#pragma once

#include "kernels_cl/common/gemm.h"

#define WINOGRAD_THREADS 256
#define POINTS 16
// What a group takes, and how much of the depth at a time.
#define GROUP_TILES 32
#define GROUP_FILTERS 64
#define STEP_DEPTH 8
// The filters whose weights a group transforms.
#define TRANSFORM_FILTERS (WINOGRAD_THREADS / STEP_DEPTH)

// A larger or strided filter is a sum of 3x3 pieces, each made of taps that lie a stride apart.
// The depth is a channel and a piece; along the first axis, every tap is a piece.
typedef struct {
    IndexShape tiles;
    IndexShape depth;
    FastDivmod strides[3];
    FastDivmod filter_tiles;
    int steps;
    int channels_are_neighbours;  // In the input.
} Winograd;

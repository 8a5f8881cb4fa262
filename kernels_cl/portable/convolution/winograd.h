// Shared by host and kernels: a correlation as Winograd's F(2x2, 3x3).
//
// A tile is 2x2 outputs, and reads a patch of 4x4 inputs. Patch and filter are each transformed to
// 16 points, and every point has its own GEMM, of tiles by filters.
#pragma once

#include "kernels_cl/common/gemm.h"

#define WINOGRAD_THREADS 256
#define POINTS 16
// A group's M and N, and the K of one step.
#define GROUP_TILES 32
#define GROUP_FILTERS 64
#define STEP_K 8
// The filters whose weights a group transforms.
#define TRANSFORM_FILTERS (WINOGRAD_THREADS / STEP_K)

// A larger or strided filter is a sum of 3x3 subfilters, each made of taps that lie a stride apart.
// K is the channels and the subfilters. Along the depth, every tap is a subfilter.
typedef struct {
    IndexShape tiles;
    IndexShape k;
    FastDivmod strides[3];
    FastDivmod filter_tiles;
    int steps;
    int channels_are_neighbours;  // In the input.
} Winograd;

#define TRANSFORMING_THREADS 128

// The weight gradient's x or dy, on its way into 16 matrices of channels by tiles.
typedef struct {
    View source;
    int rows;
    int columns;
    int row_padding;
    int column_padding;
    int is_gradient;
    IndexShape tiles;  // The matrices may have a few more, which are zeros.
    // Threads count through the channels and the tiles, with whichever is denser in the source
    // fastest. The matrices have the same order.
    int channels_are_fast;
    FastDivmod fastest;
    int count;
    int unused;
} TileTransform;

// Shared by host and kernels: the tiles of the direct and the 1x1 convolution.
#pragma once

#include "kernels_cl/common/gemm.h"

#define TEAM_TILE_THREADS 128
#define THREAD_PIXELS 4
#define THREAD_FILTERS 16
#define MAX_TILE_FILTERS 64
// Added to a row of staged weights, against bank conflicts.
#define WEIGHTS_PADDING 4

// A group's threads form teams. All teams take the same pixels, and each its own few filters.
typedef struct {
    FastDivmod team_threads;
    int filters;
    FastDivmod filter_tiles;
} TeamTile;

// The floats of local memory in which the direct convolution stages a chunk's weights and input.
#define STAGE_FLOATS 7680

// The pixels of a direct convolution's tile are a rectangle, and read a larger one.
typedef struct {
    IndexShape tiles;
    FastDivmod width;
    int height;
    int chunk;         // The channels that are staged at a time.
    IndexShape taps;   // Of a chunk: its channels, and the taps of one layer of the filter.
    IndexShape patch;  // Of a chunk: its channels, and the rectangle that is read.
} Rectangles;

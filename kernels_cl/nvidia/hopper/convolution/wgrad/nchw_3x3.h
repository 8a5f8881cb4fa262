// Shared by host and kernels: the tiling of ConvHopperPlaneWeights.
//
// Each plane is flattened into one row, and a box is a range of dy's positions in it. A row of taps
// reads a span of x: the same range, shifted by whole rows of the image, with a margin at each end.
#pragma once

#include "kernels_cl/nvidia/hopper/convolution/tiling.h"

#define FILTER_SIDE 3
#define TILE_SIDE 64  // In channels and in filters.

typedef struct {
    TileGrid tiles;  // `m` counts the tiles of filters, and `n` those of channels.
    LocalLayout layout;
    FastDivmod boxes_in_plane;
    FastDivmod width;
    int boxes;
    int channels;
    int filters;
    int spans;  // One for each row of taps, unless TMA can fetch all three as one.
    int pitch;  // The elements of a span.
} Wgrad3x3Tiling;

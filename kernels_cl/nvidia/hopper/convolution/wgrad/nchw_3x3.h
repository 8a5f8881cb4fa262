// Shared by host and kernels: how ConvHopperPlaneWeights cuts up its work.
//
// A plane is one line of points here, and a box is a stretch of that line. The input that a row of
// taps reads for a box is a span of its own line, a row of the image earlier or later.
#pragma once

#include "kernels_cl/nvidia/hopper/convolution/tiling.h"

#define FILTER_SIDE 3
#define TILE_SIDE 64  // In channels and in filters.

typedef struct {
    TileGrid tiles;  // Along M are the filters, and along N the channels.
    LocalLayout layout;
    FastDivmod boxes_in_plane;
    FastDivmod width;
    int boxes;
    int channels;
    int filters;
    int spans;  // One for each row of taps, unless TMA can fetch all three as one.
    int pitch;  // The elements of a span.
} Wgrad3x3Tiling;

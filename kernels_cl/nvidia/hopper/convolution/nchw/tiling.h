// Shared by host and kernels: the tiling and the local memory of ConvHopperPlanes.
//
// Each channel is flattened: its planes of all the images lie end to end, under one flat index. A
// tile's outputs are consecutive, so all that they read of a channel lies in one span of that
// index. A stage of the input's pipeline holds that span for each channel of one step.
#pragma once

#include "kernels_cl/nvidia/hopper/convolution/tiling.h"

#define BLOCK_POSITIONS 64  // The M of one wgmma.

// A warpgroup stages so many accumulators at a time, in rows that are padded against bank
// conflicts.
#define STAGED_ACCUMULATORS 4096
#define STAGING_PADDING 4
#define STAGED_SCALE_BYTES 16

typedef struct {
    FastDivmod plane;  // The flat distance between images, in elements: whole vectors.
    int lead;          // How far before its first tap a window starts, if it is walked backwards.
    int vectors;       // The length of a span.
    // The elements between channels in a stage. The pitch equals the tensor's channel stride modulo
    // a vector, so aligned copies serve planes of any size.
    int pitch;
    int last_vector;  // Of the tensor. No copy reaches past it.
} Spans;

typedef struct {
    TileGrid tiles;
    IndexShape positions;
    Spans spans;
    LocalLayout layout;
    int channel_tiles;
    int staging_bytes;  // Of one warpgroup.
} NchwTiling;

// Shared by host and kernels: how ConvHopperPlanes cuts up its work and its local memory.
//
// Think of each channel as one long line, with the planes of all the images end to end. A tile's
// outputs follow on from each other, so all that they read lies in one span of that line. A stage
// of the input's pipeline holds that span for a slice of the channels.
#pragma once

#include "kernels_cl/nvidia/hopper/convolution/tiling.h"

#define BLOCK_POSITIONS 64  // The rows of one MMA.

// A warpgroup stages so many accumulators at a time, in rows that are padded against bank
// conflicts.
#define STAGED_ACCUMULATORS 4096
#define STAGING_PADDING 4
#define STAGED_SCALE_BYTES 16

typedef struct {
    FastDivmod plane;  // The distance between images on the line: a whole number of vectors.
    int lead;          // How far before its first tap a window starts, if it is walked backwards.
    int vectors;
    // The elements between channels in a stage. It leaves the same part of a vector over as their
    // stride in the tensor, so aligned copies serve planes of any size.
    int pitch;
    int last_vector;  // Of the tensor. No copy reaches past it.
} Spans;

typedef struct {
    TileGrid tiles;
    IndexShape positions;
    Spans spans;
    LocalLayout layout;
    int slices;
    int staging_bytes;  // Of one warpgroup.
} NchwTiling;

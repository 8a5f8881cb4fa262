// Shared by host and kernels: how ConvHopperPlanes cuts up its work and its local memory.
//
// Think of each channel as one long line, with the planes of all the images end to end. A tile's
// outputs follow on from each other, so all that they read lies in one span of that line. A slot of
// the input's ring holds that span for a slice of the channels.
#pragma once

#include "kernels_cl/nvidia/hopper/tiling.h"

#define BLOCK_POSITIONS 64  // The rows of one product.

// A warpgroup stages so many sums at a time, in rows that are padded against bank conflicts.
#define STAGED_SUMS 4096
#define STAGING_PADDING 4
#define STAGED_TERMS_BYTES 16

typedef struct {
    Divisor plane;  // The distance between images on the line: a whole number of pieces.
    int lead;       // How far before its first tap a window starts, if it is walked backwards.
    int pieces;
    // The elements between channels in a slot. It leaves the same part of a piece over as their
    // stride in the tensor, so aligned copies serve planes of any size.
    int pitch;
    int last_piece;  // Of the tensor. No copy reaches past it.
} Spans;

typedef struct {
    Tiles tiles;
    Digits positions;
    Spans spans;
    LocalLayout layout;
    int slices;
    int staging_bytes;  // Of one warpgroup.
} PlanesTiling;

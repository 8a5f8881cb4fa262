// Shared by host and kernels: the tiling and the local memory of ConvFewChannels.
//
// A pixel is the channels of one position, padded to four with zeros. That is just what a lane
// gives to an MMA, so each MMA takes four taps, and a lane reads its pixel in one access.
#pragma once

#include "kernels_cl/common/gemm.h"

#define FEW_CHANNELS_THREADS 256
#define PIXEL_CHANNELS 4
#define TAPS_PER_MMA 4

// A tile is so many strips of outputs along the width, and a wave has two of them.
#define STRIP_POSITIONS 16
#define TILE_STRIPS 16

// What local memory holds, in pixels. With the tables, it is just under the 48 KB that a kernel may
// declare.
#define MAX_TAPS 128
#define MAX_WEIGHT_PIXELS 3328
#define MAX_PATCH_PIXELS 2560

typedef struct {
    IndexShape tiles;
    IndexShape taps;
    // The patch of input that a tile reads.
    FastDivmod rows;
    FastDivmod columns;
    int patch_pixels;
    int across_bits;  // 2^this strips lie side by side in a tile.
} FewChannelsTiling;

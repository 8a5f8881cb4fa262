// Shared by host and kernel: how depthwise_nchw.cl tiles a plane.
#pragma once

#include "kernels_cl/common/gemm.h"

#define MAX_NCHW_TAPS 1024
// The room for all of a block's padded tiles, and for its accumulators.
#define MAX_PADDED_FLOATS 32768
#define MAX_BLOCK_FLOATS 8192

typedef struct {
    IndexShape blocks;  // The images, and the blocks of their outputs.
    IndexShape filter;
    int height;  // Of a block, in outputs.
    int width;
    int padded_rows;
    int pitch;  // From row to row, in the padded tiles and in the accumulators.
} DepthwiseTiling;

// Shared by host and kernel: how convolution_planes.cl cuts up a plane.
#pragma once

#include "kernels_cl/common/gemm.h"

#define PLANE_MAX_TAPS 1024
// The room for all of a block's sheets, and for its sums.
#define PLANE_SHEET_FLOATS 32768
#define PLANE_SUM_FLOATS 8192

typedef struct {
    IndexShape blocks;  // The images, and the blocks of their outputs.
    IndexShape filter;
    int height;  // Of a block, in outputs.
    int width;
    int sheet_rows;
    int pitch;  // From row to row, in the sheets and in the sums.
} PlaneBlocks;

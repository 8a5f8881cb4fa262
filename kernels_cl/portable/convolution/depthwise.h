// Shared by host and kernels: how the outputs of a depthwise convolution are dealt to threads.
#pragma once

#include "kernels_cl/common/gemm.h"

#define DEPTHWISE_THREADS 128
// Filter rows, and in the weight gradient columns too, that are taken at a time.
#define TAP_BLOCK 3

// A thread takes one vector of channels, for a vertical strip of outputs. A group takes a few such
// vectors of as many strips as its threads allow, in a grid-stride loop over the strips.
typedef struct {
    IndexShape strips;
    FastDivmod vectors;  // In a group.
    int strips_per_group;
    IndexShape taps;  // For the weight gradient, their blocks.
} DepthwiseLayout;

// On a CPU in NCHW: the most taps, and the room for a block's padded tiles and its accumulators.
#define MAX_NCHW_TAPS 1024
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

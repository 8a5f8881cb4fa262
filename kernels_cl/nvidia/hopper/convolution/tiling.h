// Shared by host and kernels: how the Hopper convolutions cut up their work.
//
// A TMA box has a line of channels at each of its positions. A box shifted by a tap is just another
// box, so no im2col is needed, and one that spans images wastes nothing on a small image.
#pragma once

#include "kernels_cl/common/view.h"
#include "kernels_cl/nvidia/hopper/layout.h"

// Pipeline A has the filters, in blocks, and pipeline B the input.
#define FILTERS PIPELINE_A
#define INPUT PIPELINE_B
#define BLOCK_FILTERS WGMMA_M
#define MAX_FILTER_BLOCKS 4

// A box's lines run along the width first, then the images, the depth and the height. With the
// height last, a step down is the same number of lines on from every point.
typedef struct {
    IndexShape grid;  // Of all the boxes.
    FastDivmod extents[3];
    FastDivmod images;
} Boxes;

// A box of the input, which may be taller than the output's by the filter's reach. All the taps of
// one column of the filter then find their lines in it, and the input is fetched that much less.
typedef struct {
    int serves_column;
    int first_row;       // Of the patch, counted from where the first tap reads.
    SlidingWindow taps;  // Where those taps find their lines.
} Patch;

// How the NCHW store stages a box: a run of positions for each image and filter.
typedef struct {
    int pitch_bytes;
    int filters_together;  // Whose runs follow on from each other in the output, and go as one.
} Runs;

typedef struct {
    TileGrid tiles;
    Boxes boxes;
    Patch patch;
    LocalLayout layout;
    int slices;  // Of the channels, each a line long.
    int partials_per_split;
} HopperTiling;

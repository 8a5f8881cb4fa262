// Shared by host and kernels: how the Hopper convolutions are tiled.
//
// The kernels use TMA's tiled mode, and not its im2col mode. A tile's positions are a box: some
// images by some depth, height and width, with a line of channels at each position. The input for
// one tap is that box shifted by the tap, and TMA fills the padding with zeros. A box may span
// images, so small images waste nothing.
#pragma once

#include "kernels_cl/common/view.h"
#include "kernels_cl/nvidia/hopper/layout.h"

// Pipeline A holds the filters (in wgrad, dy) in blocks of 64, and pipeline B the input.
#define FILTERS PIPELINE_A
#define INPUT PIPELINE_B
#define BLOCK_FILTERS WGMMA_M
#define MAX_FILTER_BLOCKS 4

// The boxes that cover the output. In local memory a box's positions are ordered by width
// (fastest), image, depth and height. With the height slowest, moving down a row is the same offset
// from every position.
typedef struct {
    IndexShape grid;  // Of all the boxes.
    FastDivmod extents[3];
    FastDivmod images;
} Boxes;

// A patch is the box of input in one stage of pipeline B. With a halo of extra rows, one patch
// serves a whole column of the filter's taps, each at its own offset, and the input is loaded that
// much less often.
typedef struct {
    int has_halo;
    int first_row;       // Of the patch, counted from where the first tap reads.
    SlidingWindow taps;  // Where in the patch each of the column's taps starts.
} Patch;

// How store_nchw.cl stages a box: a contiguous segment of outputs for each image and filter.
typedef struct {
    int pitch_bytes;
    int filters_together;  // So many segments are adjacent in the output, and take one store.
} Segments;

// An NCHW tensor that cp.async loads.
typedef struct {
    View view;
    int channels;
    // The boxes may see the rows of all the images as one, so this is the length of a real row.
    FastDivmod row;
} CpAsyncTensor;

typedef struct {
    TileGrid tiles;
    Boxes boxes;
    Patch patch;
    LocalLayout layout;
    int channel_tiles;  // Each has a line of channels; in wgrad, a chunk of 64.
    int partials_per_split;
    FastDivmod phases[SPATIAL_AXES];  // The input dilation, which is a dgrad's stride.
} HopperTiling;

#define FILTER_SIDE 3
#define TILE_SIDE 64  // In channels and in filters.

// ConvHopperPlaneWeights flattens each plane into one row, and a box is a range of dy's positions
// in it. A row of taps reads a span of x: the same range, shifted by whole rows of the image, with
// a margin at each end.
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

// Shared by host and kernels: a correlation's padded images flattened into one sequence of pixels,
// along which a tap is a constant shift.
//
// Each layer of each image is cut into blocks of columns. The blocks lie one below another, each
// with the halo of rows and columns that its filter reaches, and their rows are joined end to end.
// A pixel stands for an output, unless it is in a halo. It also stands for one input in each
// subimage, and there is a subimage for every layer of the filter and every phase of the strides.
//
// A tile is any range of pixels. Its patch is the same range, and the filter's reach, of each
// subimage.
#pragma once

#include "kernels_cl/common/view.h"

// A slice is as many whole groups as have at most so many bytes of channels, and of filters.
#define SLICE_BYTES 64
// In local memory, padding spreads any eight neighbouring pixels over all the banks.
#define PIXEL_BYTES 80

// An access to a tensor is a number of neighbouring channels, or this for single elements where
// it is the pixels that are neighbours.
#define ALONG_PIXELS 0

typedef struct {
    FastDivmod columns;  // A pixel's coordinates, fastest first. What remains is the image.
    FastDivmod rows;
    FastDivmod blocks;
    FastDivmod layers;
    int block_width;  // In outputs.
    int tiles;
    FastDivmod subimage_pixels;  // In a patch.
    IndexShape subimages;
    IndexShape taps;
    int slice_groups;
} PatchTiling;

// A depthwise kernel's threads: one for each word of a slice, in each of its workers.
#define WORKERS 16
#define SLICE_WORDS (SLICE_BYTES / 4)

// A depthwise filter's rows, cut into segments of taps that read one subimage at equal distances.
typedef struct {
    IndexShape shape;  // The filter's layers and rows, and the segments in a row.
    int tap_step;      // Between the taps of a segment.
} TapSegments;

// Shared by host and kernels: a dense NHWC copy of a tensor that TMA cannot address in place.
//
// The copy may fold neighbouring positions into one pixel, which then has all their channels (space
// to depth). That turns a strided convolution of few channels into an unstrided one of more.
// Weights may instead fold taps into neighbouring filters, one for each phase of a strided dgrad.
#pragma once

#include "kernels_cl/common/correlation.h"
#include "kernels_cl/nvidia/hopper/convolution/tiling.h"

// A group packs a tile of so many 16-byte vectors. Each of its waves has one vector of a pixel.
#define PACKING_THREADS 256
#define TILE_VECTORS 1024
#define MAX_VECTORS_ACROSS (PACKING_THREADS / 32)

#define FOLDS_NOTHING 0
#define FOLDS_INTO_CHANNELS 1
#define FOLDS_INTO_FILTERS 2

// Position `pixel * step - padding + i` of the source, for each i below `fold`, goes into a pixel.
// What lies outside the source's `length` is zero.
typedef struct {
    int length;
    int step;
    int padding;
    FastDivmod fold;
} PackedAxis;

typedef struct {
    View source;
    PackedAxis axes[SPATIAL_AXES];
    FastDivmod channels;
    IndexShape pixels;
    FastDivmod pixel_elements;  // Padded with zeros to whole vectors.
    int folds;
} Packing;

// A tile is 2^`across_bits` vectors of each of as many pixels as fill it.
typedef struct {
    long first_vector;  // Of the copy, in the temporary memory.
    Packing packing;
    int across_bits;
    FastDivmod tiles_across;
    int tiles;
} PackingJob;

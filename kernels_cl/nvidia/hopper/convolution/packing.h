// Shared by host and kernels: a dense copy of a tensor with its planes (channels) last, for a
// kernel that cannot use the tensor as it lies.
//
// The copy may fold neighbouring positions into one point, whose line then holds all their planes.
// That turns a strided convolution of few channels into an unstrided one of more. Weights may
// instead fold them into neighbouring filters, one for each phase of a strided data gradient.
#pragma once

#include "kernels_cl/common/correlation.h"
#include "kernels_cl/nvidia/hopper/convolution/tiling.h"

// A group packs a tile of so many vectors, and each of its waves has one vector of a line.
#define PACKING_THREADS 256
#define TILE_VECTORS 1024
#define MAX_VECTORS_ACROSS (PACKING_THREADS / 32)

#define FOLDS_NOTHING 0
#define FOLDS_INTO_LINE 1
#define FOLDS_INTO_OUTER 2

// Position `point * step - padding + i` of the source, for each i below `fold`, goes into a point.
// What lies outside the source's `length` is zero.
typedef struct {
    int length;
    int step;
    int padding;
    FastDivmod fold;
} PackedAxis;

typedef struct {
    View source;  // Its planes are `inner`.
    PackedAxis axes[SPATIAL_AXES];
    FastDivmod planes;
    IndexShape points;
    FastDivmod line;  // Elements at each point, with zeros to fill up 16 bytes.
    int folds;
} Packing;

// A tile is 2^`across_bits` vectors of the line, at as many points as fill it.
typedef struct {
    long first_vector;  // Of the copy, in the temporary memory.
    Packing packing;
    int across_bits;
    FastDivmod tiles_across;
    int tiles;
} PackingJob;

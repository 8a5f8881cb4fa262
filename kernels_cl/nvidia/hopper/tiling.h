// Shared by host and kernels: how the Hopper convolutions cut up their work and their local memory.
//
// The copy engine moves boxes: a line of 128 contiguous bytes at each of up to 256 points. A box
// shifted by a tap is just another box, so no im2col is needed, and one that spans images wastes
// nothing on a small image.
#pragma once

#include "kernels_cl/common/gemm.h"

#define LINE_BYTES 128
#define PIECE_BYTES 16    // The least that is copied, and what its addresses are multiples of.
#define BLOCK_FILTERS 64  // One warpgroup's.
#define CHUNK_COLUMNS 64
#define MAX_FILTER_BLOCKS 4
#define MAX_SLOTS 9  // One for each tap of a 3x3 filter.

// Those that multiply. A launch may have three.
#ifndef WARPGROUPS
#define WARPGROUPS 2
#endif

// A box's lines run along the width first, then the images, the depth and the height. With the
// height last, a step down is the same number of lines on from every point.
typedef struct {
    Digits grid;  // Of all the boxes.
    Divisor extents[3];
    Divisor images;
} Boxes;

// A box of the input, which may be taller than the output's by the filter's reach. All the taps of
// one column of the filter then find their lines in it, and the input is fetched that much less.
typedef struct {
    int serves_column;
    int first_row;  // Of the patch, counted from where the first tap reads.
    int first_tap_bytes;
    int bytes_between_taps;
} Patch;

typedef struct {
    int offset;
    int slots;
    int slot_bytes;
    int loaded_bytes;  // What the copies into one slot add up to.
    int is_streamed;   // Its boxes are not wanted later, so the cache should drop them first.
    int is_kept;       // It is filled once, with what all of a group's tiles need.
} RingShape;

typedef struct {
    RingShape filters;
    RingShape input;
    // With two blocks of filters in a tile, the warpgroups share the input. With one, they share
    // the filters, and each has a part of the input's slot.
    int filter_blocks;
    int part_bytes;
    int block_bytes;
    int bytes_between_chunks;  // Of 64 columns, in an input whose lines run along the columns.
    int staging_offset;
    // A group with only one tile stages its results over the slots, and so has room for more.
    int stages_over_slots;
} LocalLayout;

// How the planar store stages a box: a run of positions for each image and filter.
typedef struct {
    int pitch_bytes;
    int filters_together;  // Whose runs follow on from each other in the output, and go as one.
} Runs;

// The digits of a tile's number, fastest first. Filters come first, so that groups that run
// together share their input in the cache.
typedef struct {
    Divisor filters;
    Divisor columns;
    Divisor splits;
    int count;
} Tiles;

typedef struct {
    Tiles tiles;
    Boxes boxes;
    Patch patch;
    LocalLayout layout;
    int slices;  // Of the channels, each a line long.
    int sums_per_split;
} HopperTiling;

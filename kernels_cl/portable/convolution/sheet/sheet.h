// Shared by host and kernels: a correlation's positions as one sequence of slots, along which a tap
// is a constant shift.
//
// Each layer of each image is cut into blocks of columns. The blocks lie one below another, each
// with the extra rows and columns that its filter reaches, and their rows are joined end to end. A
// slot stands for an output, unless it is one of those extras. It also stands for one input in each
// plane, and there is a plane for every layer of the filter and every phase of the strides.
//
// A tile is any run of slots. Its patch is the same run, and the filter's reach, of each plane.
#pragma once

#include "kernels_cl/common/view.h"

// A slice is as many whole groups as have at most so many bytes of channels, and of filters.
#define SLICE_BYTES 64
// In local memory, padding spreads any eight neighbouring pixels over all the banks.
#define PIXEL_BYTES 80

// An access to a tensor is a number of neighbouring channels, or this for single elements where
// it is the slots that are neighbours.
#define ALONG_SLOTS 0

typedef struct {
    FastDivmod columns;  // A slot's coordinates, fastest first. What remains is the image.
    FastDivmod rows;
    FastDivmod blocks;
    FastDivmod layers;
    int block_width;  // In outputs.
    int tiles;
    FastDivmod plane_slots;  // In a patch.
    IndexShape planes;
    IndexShape taps;
    int slice_groups;
} Sheet;

// A depthwise kernel's threads: one for each word of a slice, in each of its workers.
#define WORKERS 16
#define SLICE_WORDS (SLICE_BYTES / 4)

// A depthwise filter's rows, cut into runs of taps that read one plane at equal distances.
typedef struct {
    IndexShape shape;  // The filter's layers and rows, and the runs in a row.
    int tap_step;      // Between the taps of a run.
} Runs;

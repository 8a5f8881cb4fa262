// Shared by host and kernels: a reduction on a CPU.
#pragma once

#include "kernels_cl/cpu/rows/tiles.h"

// The axis from which parts are cut.
enum { CUT_BATCHES, CUT_LAYERS, CUT_LENGTH };

typedef struct {
    Tiling shape;
    long batches;  // A further reduced axis outside the images: A is so many arrays of that shape.
    int parts;     // Few long rows are cut into parts, whose results a second launch merges.
    int cut_axis;
    int scales;
    int blends;
} TiledReduction;

// A part's result for one row.
typedef struct {
    double value;
    long index;
} PartResult;

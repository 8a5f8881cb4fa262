// Shared by host and kernels: a reduction on a CPU.
#pragma once

#include "kernels_cl/cpu/rows/tiles.h"

typedef struct {
    Tiling shape;
    int parts;        // Few long rows are cut into parts, whose results a second launch merges.
    int cuts_layers;  // Otherwise the parts are cut from the length.
    int scales;
    int blends;
} TiledReduction;

// A part's result for one row.
typedef struct {
    double value;
    long index;
} PartResult;

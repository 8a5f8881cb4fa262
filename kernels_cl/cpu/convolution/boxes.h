// Shared by host and kernels: how a CPU's convolutions cut their work into boxes.
//
// A box has an outer axis, of images or of channels, and the three spatial ones. Its elements are
// numbered in a fixed order, and a kernel reaches them through lists of offsets in that order.
#pragma once

#include "kernels_cl/common/view.h"

#define BOX_AXES (1 + SPATIAL_AXES)

typedef struct {
    int lengths[BOX_AXES];  // Of the whole.
    int extents[BOX_AXES];  // Of a box. Those at the ends may be shorter.
    int outer_is_fast;      // In the order of a box's elements. Otherwise it is the slowest axis.
} Boxes;

// A patch is the input that a box of M meets through a box of K. Its axes are the spatial ones,
// and then the outer axes of M and of K.
#define PATCH_AXES (SPATIAL_AXES + 2)

typedef struct {
    int floats;               // Of the copy, or 0 if the input is read in place.
    int skips[SPATIAL_AXES];  // A copy takes every n-th element of the input.
    int pitches[PATCH_AXES];
    int order[PATCH_AXES];  // The axes from the slowest to the fastest.
} PatchLayout;

// Shared by host and kernels: a strided view of a tensor, and the decomposition of a linear index
// into coordinates in it. Each operator says what its six axes stand for.
#pragma once

#include "kernels_cl/common/fast_divmod.h"

#define SPATIAL_AXES 3

// The blocked axis of a vectorised tensor, whose stride in the view is that of its blocks.
typedef struct {
    short bits;  // Of an element's lane in its block; 0 if the tensor is not vectorised.
    short is_outer;
    int per_group;  // If the groups divide this axis. The view's own stride for them is then 0.
} Lanes;

// Strides are in elements. They are 0 where a tensor broadcasts, and may be negative.
typedef struct {
    long offset;
    long group;
    long outer;
    long inner;
    long spatial[SPATIAL_AXES];
    Lanes lanes;
} View;

// The lengths by which an index decomposes into `outer` and the spatial coordinates. The outer
// coordinate varies fastest where that makes neighbours adjacent in memory, and otherwise slowest.
typedef struct {
    int count;
    FastDivmod fast_outer;  // The outer length if it varies fastest, or else 1.
    FastDivmod spatial[SPATIAL_AXES];
} IndexShape;

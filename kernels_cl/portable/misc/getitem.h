// Shared by host and kernels: the gradient of indexing, which adds slices of dy into dx.
#pragma once

#include "kernels_cl/common/walk.h"

#define NO_DESTINATION (-1)

// A slice of dy, and where in dx it starts.
typedef struct {
    long destination;  // Or NO_DESTINATION.
    long source;
} Move;

// How one index tensor contributes to the destinations.
typedef struct {
    long moves;
    long index_stride;
    long length;        // Of its axis of dx, against which the indices are checked.
    long shift;         // Is added to each index.
    long limit;         // The shifted indices from this one on lie outside dx.
    long stride;        // In dx.
    long error_offset;  // Of its element of `error`.
    int index_type;
    int is_first;
} IndexedAxis;

// Each pass of the sort merges this many sorted runs into one.
#define MERGED_RUNS 8

// The tensors of the walks. On the axis that the indices run along, dx has the stride 0.
#define SCATTER_DY 0
#define SCATTER_DX 1
#define SCATTER_MOVE 2  // Has no buffer: an element's offset is its place among the sorted moves.

typedef struct {
    SplitWalk walk;
    WalkSize kept;    // Its innermost axis steps by whole vectors.
    WalkSize summed;  // The axes of dy that no axis of dx follows.
    long moves;
    long source_stride;
    int dy_type;
    int dx_type;
} Scatter;

// Shared by host and kernels: a nest of loops that visits the same places in several tensors.
#pragma once

#include "kernels_cl/common/divisor.h"

#define WALK_AXES 8
#define WALK_TENSORS 7

typedef struct {
    long length;
    long strides[WALK_TENSORS];  // In elements; 0 where a tensor broadcasts.
    Divisor divisor;             // Of the length, for programs without WIDE_INDEX.
} WalkAxis;

typedef struct {
    WalkAxis axes[WALK_AXES];  // From the innermost.
    long origins[WALK_TENSORS];
    long count;  // The product of the lengths.
    int rank;
} Walk;

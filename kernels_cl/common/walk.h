// Shared by host and kernels: a nest of loops that visits the same places in several tensors.
#pragma once

#include "kernels_cl/common/fast_divmod.h"

#define WALK_AXES 8
#define WALK_TENSORS 7

typedef struct {
    long length;
    long strides[WALK_TENSORS];  // In elements; 0 where a tensor broadcasts.
    // The length as a FastDivmod, for programs without WIDE_INDEX.
    unsigned multiplier;
    unsigned shift;
} WalkAxis;

typedef struct {
    WalkAxis axes[WALK_AXES];  // From the innermost.
    long count;                // The product of the lengths.
    int rank;
    int unused;
} Walk;

// A reduction splits a tensor's axes between two walks: the kept axes, and the reduced ones. Two
// Walks would exceed the 1,024 bytes of arguments that OpenCL promises, so the two share one array.
// Each takes it from its own end, which keeps every index a constant. A walk that gets no axis of
// the tensor has up to two of the length 1.
#define SPLIT_AXES (WALK_AXES + 2)

typedef struct {
    WalkAxis axes[SPLIT_AXES];
} SplitWalk;

// Where each of the two walks has its axis number `axis`, counting from its innermost.
#define KEPT_AXIS(axis) (axis)
#define REDUCED_AXIS(axis) (SPLIT_AXES - 1 - (axis))

// The size of one walk of a SplitWalk.
typedef struct {
    long count;
    int rank;
    int unused;
} WalkSize;

// Shared by host and kernels: rotary position embedding.
#pragma once

#include "kernels_cl/common/walk.h"

// Two tensors of the same lengths, whose elements are found by their row-major position. The data
// and the tables need not have an axis in common, and two Walks would not fit a kernel's arguments.
typedef struct {
    long lengths[WALK_AXES];  // From the innermost axis.
    long strides[2][WALK_AXES];
    long count;
    int rank;
    int unused;
} TensorPair;

typedef struct {
    TensorPair data;    // The input and the output.
    TensorPair tables;  // The cosines and the sines.
    int input_type;
    int output_type;
    int is_backward;
    int unused;
} Rotation;

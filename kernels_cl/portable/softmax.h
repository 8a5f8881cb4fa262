// Shared by host and kernels: a softmax's rows.
#pragma once

#define SOFTMAX_AXES 4

// Some axes of x and y, the innermost first.
typedef struct {
    long count;
    long lengths[SOFTMAX_AXES];
    long x_strides[SOFTMAX_AXES];
    long y_strides[SOFTMAX_AXES];
    int axes;
} SoftmaxWalk;

typedef struct {
    SoftmaxWalk rows;
    SoftmaxWalk elements;
    int row_threads;  // How many share a row: a power of two.
    int thread_step;  // How far apart they are in the group.
    int type;
    int takes_logarithm;
    int blends;
} Softmax;

typedef struct {
    real alpha;
    real beta;
} SoftmaxScalars;

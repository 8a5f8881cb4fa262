// Shared by host and kernels: a pooling's geometry. A 2-D pooling has a depth of 1.
#pragma once

#define POOLING_SPATIAL_AXES 3

// The values of miopenPoolingMode_t.
#define POOLING_MAX 0
#define POOLING_AVERAGE 1
#define POOLING_AVERAGE_INCLUSIVE 2

// Images and channels are axes too, whose window is one element.
typedef struct {
    long x_stride;
    long y_stride;
    long dense_stride;  // What y's stride would be without gaps.
    int input;
    int output;
    int window;
    int stride;
    int padding;
} PoolingAxis;

typedef struct {
    PoolingAxis images;
    PoolingAxis channels;
    PoolingAxis spatial[POOLING_SPATIAL_AXES];
    long output_count;
    int type;
    int mode;
    int index_bytes;     // 0 if no indices are kept.
    int indexes_window;  // Otherwise an index counts positions in the image.
} Pooling;

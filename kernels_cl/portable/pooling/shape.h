// Shared by host and kernels: a pooling in either direction. A 2-D one has a depth of 1.
#pragma once

#include "kernels_cl/common/fast_divmod.h"

// Images and channels are axes too, whose window is one element.
#define POOLING_AXES 5
#define POOLING_IMAGES 0
#define POOLING_CHANNELS 1
#define POOLING_DEPTH 2
#define POOLING_HEIGHT 3
#define POOLING_WIDTH 4

// The values of miopenPoolingMode_t.
#define POOLING_MAX 0
#define POOLING_AVERAGE 1
#define POOLING_AVERAGE_INCLUSIVE 2

typedef struct {
    long x_stride;  // Backward, x and y stand for dx and dy.
    long y_stride;
    long index_stride;
    int input;
    int output;
    int window;
    int padding;
    FastDivmod stride;
    int unused;
} PoolingAxis;

typedef struct {
    PoolingAxis axes[POOLING_AXES];
    // Threads count through the tensor that is written, with these lengths from the innermost.
    FastDivmod thread_lengths[POOLING_AXES];
    long thread_count;
    int has_channels_last;  // Whether the channels come first among thread_lengths.
    int type;
    int mode;
    int index_bytes;     // 0 if there are no indices.
    int indexes_window;  // Otherwise an index counts positions in the image.
    int unused;
} Pooling;

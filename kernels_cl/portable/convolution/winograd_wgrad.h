// Shared by host and kernels: x or dy on its way into Winograd's 16 matrices, each of which has a
// number for every channel and tile.
#pragma once

#include "kernels_cl/common/gemm.h"

#define TRANSFORMING_THREADS 128

typedef struct {
    View source;
    int rows;
    int columns;
    int row_padding;
    int column_padding;
    int is_gradient;
    IndexShape tiles;  // The matrices may have a few more, which are zeros.
    // Threads count through the channels and the tiles, with whichever is denser in the source
    // fastest. The matrices have the same order.
    int channels_are_fast;
    FastDivmod fastest;
    int count;
    int unused;
} TileTransform;

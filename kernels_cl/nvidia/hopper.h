// Shared by host and kernels: how the Hopper convolutions cut a correlation into boxes.
//
// The copy engine moves boxes: here 64 contiguous elements at each of up to 64 points, which span
// the three spatial axes and the planes. A box shifted by a tap is just another box, so no im2col
// is needed, and one that spans images wastes nothing on a small image.
#pragma once

#include "kernels_cl/common/gemm.h"

typedef struct {
    Digits grid;    // Of all the boxes.
    Digits points;  // Of one box.
    int planes;     // That one box spans.
} Boxes;

// One of a product's rows and depth is cut into boxes. The other is cut into slices of 64 planes,
// at each tap or each position.
typedef struct {
    Boxes boxes;
    Digits slices;
    int tiles;
} HopperTiling;

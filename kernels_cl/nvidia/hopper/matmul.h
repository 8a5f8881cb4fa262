// Shared by host and kernel: how a matmul is cut up on Hopper.
#pragma once

#include "kernels_cl/nvidia/hopper/layout.h"

typedef struct {
    TileGrid tiles;
    LocalLayout layout;
    int partials_per_split;
} MatmulTiling;

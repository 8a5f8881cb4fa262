// Shared by host and kernel: how a matmul is cut up on Hopper.
#pragma once

#include "kernels_cl/nvidia/hopper/layout.h"

typedef struct {
    TileGrid tiles;
    LocalLayout layout;
    // The tiles go through a band of so many along wgmma's M before they move along its N, so that
    // those in flight together form a compact block, and share their operands in L2.
    int band;
    int partials_per_split;
} MatmulTiling;

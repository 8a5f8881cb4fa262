// Shared by host and kernels: how a CPU blocks Winograd's F(2x2, 3x3).
#pragma once

#include "kernels_cl/portable/convolution/winograd.h"

// An item has room for a block of so many tiles, and for so many pairs of a tile and a channel.
#define MAX_TILES 96
#define MAX_TRANSFORMED (MAX_TILES * 128)

// The same in a weight gradient, whose sums for each pair of a channel and a filter take room too.
#define MAX_WGRAD_TILES 48
#define MAX_WGRAD_CHANNELS 96
#define MAX_WGRAD_FILTERS 128

typedef struct {
    IndexShape tiles;
    int of_channels;
    int of_filters;
} WgradBlocks;

// Shared by host and kernel: the sizes of Winograd's convolution on a CPU.
#pragma once

#include "kernels_cl/portable/convolution/winograd.h"

// The channels that are multiplied at a time.
#define WINOGRAD_CHUNK 128
// An item has room for this many pairs of a tile and a chunk.
#define WINOGRAD_SLOTS 96

typedef struct {
    IndexShape tiles;
    int panels;
} VectorWinograd;

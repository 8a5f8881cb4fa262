// Shared by host and kernels: how a group's number decomposes into its tile, fastest part first.
//
// The groups that run together should share their operands in the cache. So the tiles lie in panels
// a few columns wide, and the groups go down one panel before they start the next.
#pragma once

#include "kernels_cl/common/fast_divmod.h"

typedef struct {
    FastDivmod panel_columns;  // In tiles, as is the next.
    FastDivmod rows;
    FastDivmod panels;
    FastDivmod batch;  // What remains of the number is the split.
} TileOrder;

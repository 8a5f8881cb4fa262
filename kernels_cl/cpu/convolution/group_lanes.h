// Shared by host and kernels: how a CPU blocks a convolution that has a group in each lane.
#pragma once

#include "kernels_cl/cpu/convolution/boxes.h"

// The sums that share each load of a factor: enough to hide a multiply-add's latency, and a whole
// part of most filters.
#define STRIP 9

// What an item has room for. Weights are counted in vectors, and K is a group's channels and taps.
#define MAX_BOX_OUTPUTS 576
#define MAX_PATCH_VECTORS 4096
#define MAX_WEIGHTS 6144
#define MAX_K 2048
#define MAX_SCALES 128
#define MAX_PHASES 64

typedef struct {
    long patch_steps[BOX_AXES];
    Boxes outputs;                   // Along each axis, a box starts with the first phase.
    int channel_step;                // Through the patch.
    int first_inputs[SPATIAL_AXES];  // Where the first box's patch starts.
    int patch_extents[SPATIAL_AXES];
    int k;
    int adds_lanes;  // Whether the lanes are parts of one group's channels.
} GroupLanes;

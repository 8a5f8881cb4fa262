// Shared by host and kernels: what a kernel needs to find a phase of a correlation by itself.
#pragma once

#include "kernels_cl/common/view.h"

// Along an axis, a phase has as many taps as the longest or one fewer, and likewise outputs.
typedef struct {
    FastDivmod count;  // The input's dilation.
    FastDivmod fewer_taps;
    FastDivmod fewer_outputs;
} AxisPhases;

typedef struct {
    AxisPhases axes[SPATIAL_AXES];
} Phases;

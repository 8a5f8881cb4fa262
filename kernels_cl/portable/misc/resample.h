// Shared by host and kernels: padding and resizing, in which each coordinate of y gives the same
// coordinate of x by itself.
#pragma once

#include "kernels_cl/common/walk.h"

// The first four are the values of tandemPadMode_t.
#define RESAMPLE_CONSTANT 0
#define RESAMPLE_EDGE 1
#define RESAMPLE_REFLECT 2
#define RESAMPLE_WRAP 3
#define RESAMPLE_NEAREST 4  // Rounds down, so the host adds any other rounding to the shift.
#define RESAMPLE_LINEAR 5

// Position i of y lies at (i * scale + shift) / divisor in x. Padding has only the shift.
typedef struct {
    long length;  // Of y, and on the innermost axis in vectors.
    long y_stride;
    long x_length;
    long x_stride;
    long scale;
    long shift;
    long divisor;
    FastDivmod fast_length;  // These two are for programs without WIDE_INDEX.
    FastDivmod fast_divisor;
} ResampledAxis;

typedef struct {
    ResampledAxis axes[WALK_AXES];  // From y's innermost.
    long count;
    int rank;
    int mapped;  // A bit for each axis on which the coordinates of x and y differ.
    int mode;
    int type;
} Resampling;

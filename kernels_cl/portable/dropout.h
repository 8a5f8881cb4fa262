// Shared by host and kernels: a dropout, which is the same in both directions.
#pragma once

#include "kernels_cl/common/philox.h"
#include "kernels_cl/common/walk.h"

// The tensors of its walk.
#define DROPOUT_INPUT 0
#define DROPOUT_OUTPUT 1
#define DROPOUT_MASK 2

typedef struct {
    Walk vectors;
    long first_draw;  // The number of the draw of the mask's first element.
    long input_step;  // From lane to lane. In the mask, and among the draws, it is 1.
    long output_step;
    long gathered_width;  // Of rows that take the draws of other rows; 0 if none do.
    unsigned least_kept;  // Of draws of 31 bits.
    float scale;
    int type;
    int reads_mask;
    int writes_mask;
    int unused;
} Dropout;

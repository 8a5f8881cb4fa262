// Shared by host and kernels: sums along rows, or parts of rows, of terms that are computed on the
// way and never stored.
#pragma once

#include "kernels_cl/common/rows.h"

// The tensors of the walks. The first three move in vectors.
#define SUM_INPUT 0
#define SUM_SECOND_INPUT 1  // PReLU's dy, or the soft margin's target.
#define SUM_GRADIENT 2      // PReLU's dx.
#define SUM_ROW_INPUT 3     // PReLU's weight, or the hinges' target class.
#define SUM_RESULT 4
#define SUM_CLASS 5  // Has no buffer: an element's offset is its class.

#define TERM_PRELU 0  // Of the weight's gradient.
#define TERM_SOFT_MARGIN 1
#define TERM_HINGE 2
#define TERM_SQUARED_HINGE 3

typedef struct {
    Rows shape;
    long part_vectors;
    long part_stride;  // From one part's results to the next's.
    long divisor;
    long classes;
    long class_stride;   // In the input.
    long weight_stride;  // Of the classes' weights, or negative if there are none.
    int term;
    int stores_gradient;
    int stores_sums;
    int result_type;
} TermSum;

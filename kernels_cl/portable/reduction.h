// Shared by host and kernels: one stage of a reduction. Every operation is a term, a way to combine
// terms, and an epilogue. Few long rows are cut into parts, whose results a second stage combines.
#pragma once

#include "kernels_cl/common/rows.h"

// The tensors of its walks.
#define REDUCTION_INPUT 0
#define REDUCTION_OUTPUT 1
#define REDUCTION_INDEX 2     // Where a row's index goes.
#define REDUCTION_POSITION 3  // Has no buffer: an element's offset is its index.
#define REDUCTION_ROW 4       // Numbers the rows without gaps, for the results of their parts.

#define TERM_VALUE 0
#define TERM_MAGNITUDE 1
#define TERM_NUMBER 2  // The value, but a NaN is left out unless its index is 0.

#define COMBINE_SUM 0
#define COMBINE_PRODUCT 1
#define COMBINE_LEAST 2
#define COMBINE_LARGEST 3
#define COMBINE_NORM 4  // The root of the sum of squares.

typedef struct {
    Rows shape;
    long part_vectors;
    long part_stride;  // From one part's results and indices to the next's.
    long divisor;
    int term;
    int combination;
    int propagates_nan;
    int is_indexed;
    int reads_indices;  // In a second stage, where an element's position leads to its index.
    int is_last;        // Only the last stage has the epilogue.
    int scales;
    int blends;
    int output_type;
    int stores_values;  // Otherwise the indices are the only output.
} Reduction;

// Shared by host and kernels: an operation that makes each output from the same place of its
// inputs.
//
//   output = activation(formula(inputs)) + old factor * output
#pragma once

#include "kernels_cl/common/walk.h"

// Tensor 0 of the walk is the output, and the inputs follow in the order given here.
#define FORMULA_FILL 0   // No input: the two factors are 8 bytes to repeat.
#define FORMULA_SCALE 1  // first factor * a
#define FORMULA_ADD 2    // ADD to MAXIMUM take first factor * a and second factor * b.
#define FORMULA_MULTIPLY 3
#define FORMULA_MINIMUM 4
#define FORMULA_MAXIMUM 5
#define FORMULA_GRADIENT 6              // Of the activation, which is then not applied: dy, x, y.
#define FORMULA_NORMALIZE 7             // x, scale, bias, mean, variance.
#define FORMULA_NORMALIZE_BY_INVERSE 8  // The same with the inverse deviation.

#define TYPE_BITS 4

// All that decides the code. A tuned program has it as macros, and a general one as an argument.
typedef struct {
    int formula;
    int activation;
    int blends;      // Whether the old output is read.
    int types;       // TYPE_BITS for each tensor.
    int broadcasts;  // A bit for each tensor of which one element serves a whole vector.
    int rank;
} Variant;

// A thread takes place n of the walk, and REPEATS - 1 more at intervals of `span`.
typedef struct {
    Walk walk;  // The innermost axis steps by whole vectors.
    long span;
    long span_strides[WALK_TENSORS];
} Sweep;

// A transposition: the walk visits planes, whose rows the input has contiguous and whose columns
// the output has.
typedef struct {
    Walk walk;  // The two innermost axes step from tile to tile, across and along the rows.
    long row_length;
    long row_count;
    long input_row_stride;
    long output_column_stride;
} Transposition;

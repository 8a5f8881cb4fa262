// Shared by host and kernels: a function that makes each output from the same place of its inputs.
#pragma once

#include "kernels_cl/portable/misc/streams.h"

// The streams.
#define POINTWISE_OUTPUT 0
#define POINTWISE_A 1
#define POINTWISE_B 2
#define POINTWISE_C 3
#define POINTWISE_SECOND_OUTPUT 4

enum {
    // Functions of a, in the order of tandemUnaryOp_t.
    OP_ABS,
    OP_NEG,
    OP_SIGN,
    OP_FLOOR,
    OP_CEIL,
    OP_ROUND,
    OP_RECIPROCAL,
    OP_SQRT,
    OP_EXP,
    OP_LOG,
    OP_SIN,
    OP_COS,
    OP_ERF,
    OP_CAST,
    // Functions of a and b, first in the order of tandemBinaryOp_t.
    OP_ADD,
    OP_SUB,
    OP_MUL,
    OP_DIV,
    OP_POW,
    OP_MIN,
    OP_MAX,
    OP_PRELU,
    OP_EQUAL,
    OP_LESS,
    OP_LESS_OR_EQUAL,
    OP_GLU,
    OP_SOFT_MARGIN,
    OP_GATHER,  // b picks the slice of a.
    // Functions of a, b and c.
    OP_WHERE,                 // a is the condition.
    OP_GLU_GRADIENT,          // c is the output's gradient. The second output is that of b.
    OP_SOFT_MARGIN_GRADIENT,  // c is the loss's gradient.
};

typedef struct {
    Streams streams;
    long divisor;       // Of a loss's gradient.
    long slices;        // The length of the axis of a that a gather indexes.
    long slice_stride;  // That axis's stride.
    int operation;
    int unused;
} Pointwise;

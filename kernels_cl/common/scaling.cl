// Scaling by powers of two, which is exact. Squares overflow or underflow long before their roots
// do, so a norm or a deviation of very large or small values is taken of scaled ones.
#pragma once

#include "kernels_cl/common/elements.cl"

#if COMPUTE_IN_DOUBLE
#define as_real as_double
#define bits_of_real as_ulong
#define LEAST_NORMAL 0x1p-1022
#else
#define as_real as_float
#define bits_of_real as_uint
#define LEAST_NORMAL 0x1p-126f
#endif

#define EXPONENT_BITS bits_of_real((real)INFINITY)

FUNCTION real inverse_scale(real scale) {
    return as_real(EXPONENT_BITS - bits_of_real(LEAST_NORMAL) - bits_of_real(scale));
}

// The scale that brings a magnitude to between 1 and 2, or as near as a normal number can.
FUNCTION real scale_for(real magnitude) {
    const real power = as_real(bits_of_real(magnitude) & EXPONENT_BITS);
    return inverse_scale(fmin(fmax(power, LEAST_NORMAL), inverse_scale(LEAST_NORMAL)));
}

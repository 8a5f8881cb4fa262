// A sum whose error does not grow with its length, by Kahan's compensation. A plain fp32 sum drifts
// once its terms are small beside its total, and stops growing after 2^24 equal ones.
//
// A term costs several operations, so a hot loop adds a short block plainly and passes that on.
#pragma once

#include "kernels_cl/common/elements.cl"

// Start one with `LongSum sum = {0, 0};`
typedef struct {
    real rounded;
    real remainder;  // What `rounded` lacks.
} LongSum;

// Keeps a correction from turning an infinite result into NaN.
FUNCTION real finite_or_zero(real value) {
    return fabs(value) < INFINITY ? value : 0;
}

// The plain addition of a block's term, which needs no register for the block's own sum.
FUNCTION void long_sum_defer(LongSum* sum, real term) {
    sum->remainder += term;
}

// Ends a block of deferred terms.
FUNCTION void long_sum_carry(LongSum* sum) {
    const real rounded = sum->rounded + sum->remainder;
    sum->remainder = finite_or_zero(sum->remainder - (rounded - sum->rounded));
    sum->rounded = rounded;
}

FUNCTION void long_sum_add(LongSum* sum, real term) {
    long_sum_defer(sum, term);
    long_sum_carry(sum);
}

FUNCTION void long_sum_scale(LongSum* sum, real factor) {
    sum->rounded *= factor;
    sum->remainder *= factor;
}

FUNCTION real long_sum_total(LongSum sum) {
    return sum.rounded + sum.remainder;
}

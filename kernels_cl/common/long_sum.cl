// A sum whose error does not grow with its length, by Kahan's compensation. A plain fp32 sum drifts
// once its terms are small beside its total, and stops growing after 2^24 equal ones.
//
// A term costs several operations, so a hot loop adds a short block plainly and passes that on.
#pragma once

#include "kernels_cl/common/elements.cl"

// Start one with `LongSum sum = {0, 0};`
typedef struct {
    real rounded;
    real remainder;  // What rounding has left out, which joins the next term.
} LongSum;

// An infinite total has a remainder of NaN, which is dropped so that the infinity stays one.
FUNCTION void long_sum_add(LongSum* sum, real term) {
    const real addend = term + sum->remainder;
    const real rounded = sum->rounded + addend;
    const real remainder = addend - (rounded - sum->rounded);
    sum->rounded = rounded;
    sum->remainder = fabs(remainder) < INFINITY ? remainder : 0;
}

FUNCTION real long_sum_total(LongSum sum) {
    return sum.rounded + sum.remainder;
}

// Working on a Vector's lanes: their masks and numbers, and the operators that combine them.
#pragma once

#include "kernels_cl/cpu/vectors.cl"

typedef WIDE(int) Integers;

FUNCTION Integers lane_numbers() {
    const int numbers[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return WIDE(vload)(0, numbers);
}

// Operators as macros, which serve scalars and vectors alike. The last two pass over a NaN in `b`.
#define PLUS(a, b) ((a) + (b))
#define TIMES(a, b) ((a) * (b))
#define LARGER(a, b) ((b) > (a) ? (b) : (a))
#define SMALLER(a, b) ((b) < (a) ? (b) : (a))

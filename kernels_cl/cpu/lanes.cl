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

// Combines all of a vector's lanes by one of those operators.
#define FOLD_2(combine, vector) combine((vector).lo, (vector).hi)
#define FOLD_4(combine, vector) FOLD_2(combine, combine((vector).lo, (vector).hi))
#define FOLD_8(combine, vector) FOLD_4(combine, combine((vector).lo, (vector).hi))
#define FOLD_16(combine, vector) FOLD_8(combine, combine((vector).lo, (vector).hi))
#define FOLD_LANES(combine, vector) WIDE(FOLD_)(combine, vector)

// The even lanes of two vectors, or from a `first` of 1 the odd ones.
#define EVERY_OTHER_4(first) first, first + 2, first + 4, first + 6
#define EVERY_OTHER_8(first) EVERY_OTHER_4(first), EVERY_OTHER_4(first + 8)
#define EVERY_OTHER_16(first) EVERY_OTHER_8(first), EVERY_OTHER_8(first + 16)
#define EVERY_OTHER_LANE(a, b, first) __builtin_shufflevector(a, b, WIDE(EVERY_OTHER_)(first))

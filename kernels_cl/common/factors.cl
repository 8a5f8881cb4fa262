// The numbers that element-wise kernels compute with: reals, or with COMPUTE_IN_INTEGERS 32-bit
// integers, which are exact where floats would not be, and wrap around.
#pragma once

#include "kernels_cl/common/vectors.cl"

#if COMPUTE_IN_INTEGERS
typedef int number;
#define number_lane integer_lane
#define vector_of_numbers vector_of_integers

FUNCTION number times(number first, number second) {
    return (int)((uint)first * (uint)second);
}
FUNCTION number plus(number first, number second) {
    return (int)((uint)first + (uint)second);
}
#else
typedef real number;
#define number_lane real_lane
#define vector_of_numbers vector_of_reals

FUNCTION number times(number first, number second) {
    return first * second;
}
FUNCTION number plus(number first, number second) {
    return first + second;
}
#endif

// The first three of elementwise::Scalars on the host.
typedef struct {
    number first;
    number second;
    number old;
} Factors;

// Stores LANES values, plus `old_factor` times the old output if the operation blends.
FUNCTION void store_blended(int type, GLOBAL void* output, index_t offset, number* values,
                            bool blends, number old_factor) {
    if (blends) {
        const Vector old = load_vector(type, LANES, output, offset);
        FOR_EACH_LANE(lane) {
            values[lane] = plus(values[lane], times(old_factor, number_lane(type, &old, lane)));
        }
    }
    const Vector vector = vector_of_numbers(type, values);
    store_vector(type, LANES, output, offset, &vector);
}

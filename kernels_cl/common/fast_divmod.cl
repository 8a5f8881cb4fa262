// Fast divmod (fast_divmod.h), of numbers from 0 to 2^31 - 1.
#pragma once

#include "kernels_cl/common/fast_divmod.h"

FUNCTION int divide(int number, FastDivmod divisor) {
    return (int)((mul_hi((uint)number, divisor.multiplier) + (uint)number) >> divisor.shift);
}

// Returns the remainder and leaves the quotient, so a series of calls decomposes an index.
FUNCTION int divmod(int* number, FastDivmod divisor) {
    const int quotient = divide(*number, divisor);
    const int remainder = *number - quotient * (int)divisor.value;
    *number = quotient;
    return remainder;
}

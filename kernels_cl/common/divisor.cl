// Division by a prepared divisor, of numbers from 0 to 2^31 - 1.
#pragma once

#include "kernels_cl/common/divisor.h"

FUNCTION int divide(int number, Divisor divisor) {
    return (int)((mul_hi((uint)number, divisor.multiplier) + (uint)number) >> divisor.shift);
}

// Splits off a mixed-radix number's lowest digit: returns the remainder and leaves the quotient.
FUNCTION int take_digit(int* number, Divisor radix) {
    const int quotient = divide(*number, radix);
    const int digit = *number - quotient * (int)radix.value;
    *number = quotient;
    return digit;
}

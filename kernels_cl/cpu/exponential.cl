// The exponential of a Vector.
#pragma once

#include "kernels_cl/cpu/lanes.cl"

// e^x as 2^n * e^r, within two units in the last place. Results below 2^-126 may be zero, and those
// above 2^127 infinite.
FUNCTION Vector power_of_e(Vector x) {
    x = SMALLER(LARGER(x, (Vector)-88.0f), (Vector)89.0f);
    // The sum is rounded to an integer, whose low bits are the biased exponent of 2^n.
    const float rounder = 0x1.8p23f + 127;
    const Vector biased = x * M_LOG2E_F + rounder;
    const Vector n = biased - rounder;
    // ln 2 comes in two parts, of which the first multiplies exactly.
    const Vector r = x - n * 0x1.62e4p-1f - n * 0x1.7f7d1cp-20f;
    // The minimax polynomial for |r| up to half of ln 2.
    const Vector high = (0.008290297f * r + 0.041898023f) * r + 0.16667637f;
    const Vector power = ((high * r + 0.49999148f) * r + 0.9999997f) * r + 1;
    return power * WIDE(as_float)(WIDE(as_uint)(biased) << 23);
}

// Library functions that are too slow to keep up with a GPU's memory on 16-bit data, in shorter
// forms for the arguments that their callers have. They stay within OpenCL's error bounds.
#pragma once

#include "kernels_cl/common/elements.cl"

#define LOG2_E 1.44269504f

#if PTX_ARCHITECTURE && !COMPUTE_IN_DOUBLE
// For an x of 1 or more.
FUNCTION float quick_reciprocal(float x) {
    float reciprocal;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(reciprocal) : "f"(x));
    return reciprocal;
}

FUNCTION float quick_exp2(float x) {
    float power;
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(x));
    return power;
}

// Rounding the argument's product costs as much as the argument's own rounding did.
FUNCTION float quick_exp(float x) {
    return quick_exp2(x * LOG2_E);
}

FUNCTION float quick_sqrt(float x) {
    float root;
    asm("sqrt.approx.f32 %0, %1;" : "=f"(root) : "f"(x));
    return root;
}

// For x from 0 to 1, by the series of 2 * atanh(x / (2 + x)).
FUNCTION float quick_log1p(float x) {
    float ratio;
    asm("div.approx.ftz.f32 %0, %1, %2;" : "=f"(ratio) : "f"(x), "f"(2 + x));
    float series = 0;
    UNROLL
    for (int odd = 13; odd >= 1; odd -= 2) series = series * (ratio * ratio) + 2.0f / odd;
    return ratio * series;
}

// For a positive base. The logarithm's error is multiplied, so large factors fall back on pow().
FUNCTION float quick_pow(float base, float exponent) {
    float logarithm;
    asm("lg2.approx.ftz.f32 %0, %1;" : "=f"(logarithm) : "f"(base));
    const float product = exponent * logarithm;
    return fabs(product) <= 8 && fabs(exponent) <= 4 ? exp2(product) : pow(base, exponent);
}
#else
#define quick_reciprocal(x) (1 / (x))
#if defined(__AMDGCN__) && !COMPUTE_IN_DOUBLE
// The bare instruction, which flushes subnormal results to zero.
#if __has_builtin(__builtin_amdgcn_exp2f)
#define quick_exp2 __builtin_amdgcn_exp2f
#endif
#endif
#ifndef quick_exp2
#define quick_exp2 exp2
#endif
#define quick_exp exp
#define quick_sqrt sqrt
#define quick_log1p log1p
#define quick_pow pow
#endif

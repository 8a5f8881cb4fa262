// Arithmetic on probabilities that are held as logarithms of twice a float's precision.
#pragma once

#include "kernels_cl/portable/ctc.h"

FUNCTION CtcLogarithm one_if(bool is_certain) {
    const CtcLogarithm result = {is_certain ? 0 : -INFINITY, 0};
    return result;
}

// The logarithm first + second, exactly, by Knuth's two-sum.
FUNCTION CtcLogarithm exact_sum(float first, float second) {
    const float sum = first + second;
    const float taken = sum - first;
    const float error = (first - (sum - taken)) + (second - taken);
    const CtcLogarithm result = {sum, sum == -INFINITY ? 0 : error};
    return result;
}

// An impossible alignment stays so even beside a NaN, since it is no term of the likelihood.
FUNCTION CtcLogarithm product_of(CtcLogarithm first, CtcLogarithm second) {
    const CtcLogarithm sum = exact_sum(first.high, second.high);
    const float low = sum.low + (first.low + second.low);
    const float high = sum.high + low;
    const CtcLogarithm result = {high, low - (high - sum.high)};
    const bool is_zero = first.high == -INFINITY || second.high == -INFINITY || high == -INFINITY;
    return is_zero ? one_if(false) : result;
}

// The plain logarithm of first / second.
FUNCTION float log_ratio(CtcLogarithm first, CtcLogarithm second) {
    return (first.high - second.high) + (first.low - second.low);
}

// The result's low part may exceed half a unit of its high one, until it is next multiplied.
FUNCTION CtcLogarithm sum_of(CtcLogarithm first, CtcLogarithm second) {
    if (second.high == -INFINITY) return first;
    const float lead = log_ratio(first, second);
    const CtcLogarithm larger = lead > 0 ? first : second;
    CtcLogarithm sum = exact_sum(larger.high, log1p(exp(-fabs(lead))));
    sum.low += larger.low;
    return sum;
}

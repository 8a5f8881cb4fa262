// A term of the soft margin loss, log(1 + e^(-x t)), and its slope in x. Neither overflows.
#pragma once

#include "kernels_cl/common/activation.cl"

FUNCTION real soft_margin(real x, real target) {
    const real violation = -x * target;
    return at_least(violation, 0) + quick_log1p(exp(-fabs(violation)));
}

FUNCTION real soft_margin_slope(real x, real target) {
    return -target * logistic(-x * target);
}

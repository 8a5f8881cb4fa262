// What kernels apply to each element: the activations, their gradients, and batch norm. The first
// two are written on the type Value, which is a scalar unless a CPU's kernel has defined VALUE as
// its vector.
#pragma once

#include "kernels_cl/common/quick_math.cl"

#ifdef VALUE
typedef VALUE Value;
typedef float Lane;
#define FIRST_LANE(value) (value).s0
#else
typedef real Value;
typedef real Lane;
#define FIRST_LANE(value) (value)
#endif

// The values of miopenActivationMode_t.
#define ACTIVATION_IDENTITY 0
#define ACTIVATION_LOGISTIC 1
#define ACTIVATION_TANH 2
#define ACTIVATION_RELU 3
#define ACTIVATION_SOFT_RELU 4
#define ACTIVATION_ABS 5
#define ACTIVATION_POWER 6
#define ACTIVATION_CLIPPED_RELU 7
#define ACTIVATION_LEAKY_RELU 8
#define ACTIVATION_ELU 9
#define ACTIVATION_CLAMP 10
#define ACTIVATION_GELU 1000
#define ACTIVATION_GELU_TANH 1001
#define ACTIVATION_SILU 1002
#define ACTIVATION_HARD_SWISH 1003

typedef struct {
    int mode;
    Lane alpha;
    Lane beta;
    Lane gamma;
    Lane epsilon;  // POWER gives 0 for a base up to this.
} Activation;

// `type` is that of the tensor which the result is stored in.
FUNCTION Activation make_activation(int mode, int type, Lane alpha, Lane beta, Lane gamma) {
    const Activation activation = {mode, alpha, beta, gamma, type == TYPE_F16 ? 1e-4f : 1e-6f};
    return activation;
}

// Unlike fmax and fmin, at_least() and at_most() let a NaN through, which loss scaling must see.
FUNCTION Value at_least(Value x, Lane bound) {
#if PTX_ARCHITECTURE >= 80 && ACTIVATION_CLAMPS
    asm("max.NaN.f32 %0, %0, %1;" : "+f"(x) : "f"(bound));
    return x;
#else
    return x < bound ? bound : x;
#endif
}

FUNCTION Value at_most(Value x, Lane bound) {
#if PTX_ARCHITECTURE >= 80 && ACTIVATION_CLAMPS
    asm("min.NaN.f32 %0, %0, %1;" : "+f"(x) : "f"(bound));
    return x;
#else
    return x > bound ? bound : x;
#endif
}

FUNCTION Value logistic(Value x) {
    return quick_reciprocal(1 + quick_exp(-x));
}

// The standard normal distribution function. In fp32 its tail beyond a is e^(-a^2 / 2) t p(t), with
// t = 1 / (1 + 0.35 a). The polynomial interpolates at Chebyshev's nodes for a up to 14, and is
// within a relative 1.4e-7. erfc() takes three times the instructions.
FUNCTION Value normal_cdf(Value x) {
#if COMPUTE_IN_DOUBLE && !defined(VALUE)
    return erfc(-x * 0.70710678118654752) / 2;
#else
    const float coefficients[] = {-0.0296795219f, 0.146545827f,   -0.260961235f,
                                  0.165050998f,   -0.0270466078f, 0.107114591f,
                                  0.119444914f,   0.139912292f,   0.13961871f};
    const Value t = quick_reciprocal(1 + 0.35f * fabs(x));
    Value series = coefficients[0];
    UNROLL
    for (int i = 1; i < 9; ++i) series = series * t + coefficients[i];
    const Value tail = quick_exp(-0.5f * x * x) * t * series;
    return x < 0 ? tail : 1 - tail;
#endif
}

// GELU's tanh form is x * logistic(linear * x + cubic * x^3), which does not cancel in its tail.
#define GELU_LINEAR (Lane) REAL(1.5957691216057307)
#define GELU_CUBIC (Lane) REAL(0.071354816272600249)

FUNCTION Value gelu_logit(Value x) {
    return x * (GELU_LINEAR + GELU_CUBIC * x * x);
}

FUNCTION Value activate(Activation activation, Value x) {
    const Lane alpha = activation.alpha;
    const Lane beta = activation.beta;
    switch (activation.mode) {
        case ACTIVATION_LOGISTIC: return 1 / (1 + exp(-x));
        case ACTIVATION_TANH: return beta * tanh(alpha * x);
        case ACTIVATION_RELU: return at_least(x, 0);
        case ACTIVATION_SOFT_RELU: return at_least(x, 0) + quick_log1p(exp(-fabs(x)));
        case ACTIVATION_ABS: return fabs(x);
        case ACTIVATION_POWER: {
            const Value base = alpha + beta * x;
            return base <= activation.epsilon ? (Value)0 : quick_pow(base, (Value)activation.gamma);
        }
        case ACTIVATION_CLIPPED_RELU: return at_most(at_least(x, 0), alpha);
        case ACTIVATION_LEAKY_RELU: return x > 0 ? x : alpha * x;
        case ACTIVATION_ELU: return x > 0 ? x : alpha * expm1(x);
        case ACTIVATION_CLAMP: return at_least(at_most(x, beta), alpha);
        case ACTIVATION_GELU: return x * normal_cdf(x);
        case ACTIVATION_GELU_TANH: return x * logistic(gelu_logit(x));
        case ACTIVATION_SILU: return x * logistic(x);
        case ACTIVATION_HARD_SWISH: return x * (at_most(at_least(x + 3, 0), 6) * ((Lane)1 / 6));
        default: return x;
    }
}

// A y beyond fp16's normal range may have lost its precision when it was stored, though the slope
// is in range.
FUNCTION Value power_slope(Activation activation, Value base, Value y) {
    const Lane least_normal_half = 1.0f / (1 << 14);
    return activation.beta * activation.gamma *
           (fabs(y) < least_normal_half || fabs(y) == INFINITY
                ? quick_pow(base, (Value)(activation.gamma - 1))
                : y / base);
}

// The slope of x * logistic(logit), given x times the logit's own slope.
FUNCTION Value gated_slope(Value logit, Value x_times_slope) {
    return logistic(logit) * (1 + x_times_slope * logistic(-logit));
}

// The gradient with respect to x, where y = activate(x).
FUNCTION Value activation_gradient(Activation activation, Value x, Value y, Value dy) {
    const Lane alpha = activation.alpha;
    const Lane beta = activation.beta;
    const Value zero = 0;
    switch (activation.mode) {
        case ACTIVATION_LOGISTIC: return dy * y * (1 - y);
        case ACTIVATION_TANH:
            if (fabs(beta) <= activation.epsilon) return zero;
            return dy * alpha * (beta - y * y * (1 / beta));
        case ACTIVATION_RELU: return x > 0 ? dy : zero;
        case ACTIVATION_SOFT_RELU: return dy / (1 + exp(-x));
        case ACTIVATION_ABS: return x > 0 ? dy : -dy;
        case ACTIVATION_POWER: {
            const Value base = alpha + beta * x;
            return base <= activation.epsilon ? zero : dy * power_slope(activation, base, y);
        }
        case ACTIVATION_CLIPPED_RELU: return x > 0 && x <= alpha ? dy : zero;
        case ACTIVATION_LEAKY_RELU: return x > 0 ? dy : alpha * dy;
        case ACTIVATION_ELU: return x > 0 ? dy : dy * (y + alpha);
        case ACTIVATION_CLAMP: return x > alpha && x <= beta ? dy : zero;
        case ACTIVATION_GELU:
            return dy * (normal_cdf(x) + x * exp(-x * x / 2) * (Lane)REAL(0.39894228040143268));
        case ACTIVATION_GELU_TANH: {
            // Beyond these bounds the slope is exactly 0 or 1, and x^3 could overflow.
            const Value near = at_most(at_least(x, -32), 32);
            return dy * gated_slope(gelu_logit(near),
                                    near * (GELU_LINEAR + 3 * GELU_CUBIC * near * near));
        }
        case ACTIVATION_SILU: return dy * gated_slope(x, x);
        case ACTIVATION_HARD_SWISH:
            return x <= -3 ? zero : x >= 3 ? dy : dy * ((2 * x + 3) * ((Lane)1 / 6));
        default: return dy;
    }
}

// Batch norm once its statistics are known. The mean is subtracted first, and not folded into the
// shift, so that data far from zero keeps its precision.
typedef struct {
    real mean;
    real gain;
    real shift;
} Normalization;

FUNCTION real normalized(Normalization normalization, real x) {
    return (x - normalization.mean) * normalization.gain + normalization.shift;
}

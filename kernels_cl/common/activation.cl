// The activation functions, for every kernel that applies one.
#pragma once

#include "kernels_cl/common/quick_math.cl"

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

typedef struct {
    int mode;
    real alpha;
    real beta;
    real gamma;
    real epsilon;  // POWER gives 0 for a base up to this.
} Activation;

// `type` is that of the tensor which the result is stored in.
FUNCTION Activation make_activation(int mode, int type, real alpha, real beta, real gamma) {
    const Activation activation = {mode, alpha, beta, gamma, type == TYPE_F16 ? 1e-4f : 1e-6f};
    return activation;
}

// Unlike fmax and fmin, these let a NaN through: it must not be hidden from loss scaling.
FUNCTION real at_least(real x, real bound) {
    return x < bound ? bound : x;
}
FUNCTION real at_most(real x, real bound) {
    return x > bound ? bound : x;
}

FUNCTION real activate(Activation activation, real x) {
    const real alpha = activation.alpha;
    const real beta = activation.beta;
    switch (activation.mode) {
        case ACTIVATION_LOGISTIC: return 1 / (1 + exp(-x));
        case ACTIVATION_TANH: return beta * tanh(alpha * x);
        case ACTIVATION_RELU: return at_least(x, 0);
        case ACTIVATION_SOFT_RELU: return at_least(x, 0) + quick_log1p(exp(-fabs(x)));
        case ACTIVATION_ABS: return fabs(x);
        case ACTIVATION_POWER: {
            const real base = alpha + beta * x;
            return base <= activation.epsilon ? 0 : quick_pow(base, activation.gamma);
        }
        case ACTIVATION_CLIPPED_RELU: return at_most(at_least(x, 0), alpha);
        case ACTIVATION_LEAKY_RELU: return x > 0 ? x : alpha * x;
        case ACTIVATION_ELU: return x > 0 ? x : alpha * expm1(x);
        case ACTIVATION_CLAMP: return at_least(at_most(x, beta), alpha);
        default: return x;
    }
}

// A y beyond fp16's normal range may have lost its digits when it was stored, though the slope has
// them.
FUNCTION real power_slope(Activation activation, real base, real y) {
    const real least_normal_half = 1.0f / (1 << 14);
    const bool is_lost = fabs(y) < least_normal_half || fabs(y) == INFINITY;
    return activation.beta * activation.gamma *
           (is_lost ? quick_pow(base, activation.gamma - 1) : y / base);
}

// The gradient with respect to x, where y = activate(x).
FUNCTION real activation_gradient(Activation activation, real x, real y, real dy) {
    const real alpha = activation.alpha;
    const real beta = activation.beta;
    switch (activation.mode) {
        case ACTIVATION_LOGISTIC: return dy * y * (1 - y);
        case ACTIVATION_TANH:
            return fabs(beta) <= activation.epsilon ? 0 : dy * alpha * (beta - y * y * (1 / beta));
        case ACTIVATION_RELU: return x > 0 ? dy : 0;
        case ACTIVATION_SOFT_RELU: return dy / (1 + exp(-x));
        case ACTIVATION_ABS: return x > 0 ? dy : -dy;
        case ACTIVATION_POWER: {
            const real base = alpha + beta * x;
            return base <= activation.epsilon ? 0 : dy * power_slope(activation, base, y);
        }
        case ACTIVATION_CLIPPED_RELU: return x > 0 && x <= alpha ? dy : 0;
        case ACTIVATION_LEAKY_RELU: return x > 0 ? dy : alpha * dy;
        case ACTIVATION_ELU: return x > 0 ? dy : dy * (y + alpha);
        case ACTIVATION_CLAMP: return x > alpha && x <= beta ? dy : 0;
        default: return dy;
    }
}

#include "reference/activation.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "reference/traversal.hpp"

namespace tandem::reference {
namespace {

/** OpenCL allows `pow` 16 units in the last place, which are 32 roundoffs, and the others less. */
constexpr double library_roundoffs = 32;

double logistic(double x) {
    return 1 / (1 + std::exp(-x));
}

/** GELU, its tanh form and SiLU are x times a gate that rises from 0 to 1. */
struct Gate {
    double value;
    double x_times_slope;
    double exponent; /**< Of e in the gate's lower tail. Its rounding errors are relative ones. */
};

Gate gate_at(double x, miopenActivationMode_t mode) {
    using std::numbers::inv_sqrtpi;
    using std::numbers::sqrt2;
    if (mode == tandemActivationGELU) {
        return {std::erfc(-x / sqrt2) / 2, x * std::exp(-x * x / 2) * inv_sqrtpi / sqrt2,
                x * x / 2};
    }
    if (mode == tandemActivationSiLU) return {logistic(x), x * logistic(x) * logistic(-x), -x};
    // (1 + tanh(u)) / 2 is logistic(2 u). It has reached its limits long before x is infinite.
    const double near = std::clamp(x, -1e3, 1e3);
    const double logit = 2 * sqrt2 * inv_sqrtpi * (near + 0.044715 * near * near * near);
    const double logit_slope = 2 * sqrt2 * inv_sqrtpi * (1 + 3 * 0.044715 * near * near);
    return {logistic(logit), near * logit_slope * logistic(logit) * logistic(-logit), -logit};
}

bool is_gated(miopenActivationMode_t mode) {
    return mode >= tandemActivationGELU && mode <= tandemActivationSiLU;
}

/** How many times `library_roundoffs` a gate may be off, relative to its size. */
double gate_amplification(double x, miopenActivationMode_t mode) {
    // The gate is 0 in any type beyond this exponent.
    return x < 0 ? 1 + std::min(gate_at(x, mode).exponent, 750.0) / 4 : 1;
}

/** A device may flush a subnormal gate to zero, and what multiplies so small a gate is below 2^12.
 */
double underflow(const Activation& activation, miopenDataType_t type) {
    if (!is_gated(activation.mode)) return 0;
    return type == miopenDouble ? 0x1p-1010 : 0x1p-114;
}

/** The size of what the function's own rounding errors are relative to. */
double rounded_magnitude(double x, double y, const Activation& activation) {
    if (is_gated(activation.mode)) {
        return library_roundoffs * gate_amplification(x, activation.mode) * std::abs(y);
    }
    switch (activation.mode) {
        case miopenActivationLOGISTIC:
        case miopenActivationSOFTRELU: return library_roundoffs * std::max(std::abs(y), 1.0);
        case miopenActivationTANH: return library_roundoffs * std::abs(activation.beta);
        case miopenActivationELU: return library_roundoffs * std::abs(activation.alpha);
        case miopenActivationPOWER: return library_roundoffs * std::abs(y);
        case tandemActivationHardSwish: return 4 * std::abs(y);
        default: return 2 * std::abs(y);
    }
}

/** The error of forming POWER's base, which may cancel, as an error in x of that many roundoffs. */
double argument_magnitude(double x, const Activation& activation) {
    if (activation.mode != miopenActivationPOWER || activation.beta == 0) return 0;
    return 3 * (std::abs(x) + std::abs(activation.alpha / activation.beta));
}

/** What POWER's base and TANH's beta must exceed not to count as zero. */
double negligible(miopenDataType_t type) {
    return type == miopenHalf ? 1e-4 : 1e-6;
}

/** The size of the terms that a derivative is made of, which may cancel. */
double derivative_magnitude(double x, double y, double slope, const Activation& activation) {
    const auto [mode, alpha, beta, gamma] = activation;
    if (is_gated(mode)) {
        const Gate gate = gate_at(x, mode);
        return gate_amplification(x, mode) * (gate.value + std::abs(gate.x_times_slope));
    }
    switch (mode) {
        case miopenActivationTANH:
            return beta == 0 ? 0 : std::abs(alpha) * (std::abs(beta) + std::abs(y * y / beta));
        case miopenActivationELU: return std::abs(slope) + std::abs(y) + std::abs(alpha);
        default: return std::abs(slope);
    }
}

/** Where a function is flat by definition, it passes on no gradient, not even a NaN. */
bool blocks(double x, double slope, const Activation& activation, miopenDataType_t type) {
    switch (activation.mode) {
        case miopenActivationRELU:
        case miopenActivationCLIPPEDRELU:
        case miopenActivationCLAMP: return slope == 0;
        case tandemActivationHardSwish: return x <= -3;
        case miopenActivationPOWER:
            return activation.alpha + activation.beta * x <= negligible(type);
        default: return false;
    }
}

}  // namespace

double activate(double x, const Activation& activation, miopenDataType_t type) {
    const auto [mode, alpha, beta, gamma] = activation;
    switch (mode) {
        case miopenActivationPASTHRU: return x;
        case miopenActivationLOGISTIC: return logistic(x);
        case miopenActivationTANH: return beta * std::tanh(alpha * x);
        case miopenActivationRELU: return std::max(x, 0.0);
        case miopenActivationSOFTRELU: return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x)));
        case miopenActivationABS: return std::abs(x);
        case miopenActivationPOWER: {
            const double base = alpha + beta * x;
            return base <= negligible(type) ? 0 : std::pow(base, gamma);
        }
        case miopenActivationCLIPPEDRELU: return std::min(std::max(x, 0.0), alpha);
        case miopenActivationLEAKYRELU: return x > 0 ? x : alpha * x;
        case miopenActivationELU: return x > 0 ? x : alpha * std::expm1(x);
        case miopenActivationCLAMP: return std::max(std::min(x, beta), alpha);
        case tandemActivationGELU:
        case tandemActivationGELUTanh:
        case tandemActivationSiLU: return x * gate_at(x, mode).value;
        case tandemActivationHardSwish: return x * (std::clamp(x + 3, 0.0, 6.0) / 6);
    }
    return std::nan("");
}

void activate(Expected& result, const Activation& activation) {
    const miopenDataType_t type = result.tensor.description.type;
    const double roundoff = arithmetic_roundoff(type);
    const auto function = [&](double x) { return activate(x, activation, type); };
    for_each_index(result.error.size(), [&](std::size_t index) {
        const double x = result.tensor.values[index];
        const double y = function(x);
        // Trying both ends of x's interval also covers a step or a steep part within it.
        const double reach = result.error[index] + roundoff * argument_magnitude(x, activation);
        const double carried =
            std::max(std::abs(function(x - reach) - y), std::abs(function(x + reach) - y));
        result.tensor.values[index] = y;
        result.error[index] =
            carried + roundoff * rounded_magnitude(x, y, activation) + underflow(activation, type);
    });
}

double derivative(double x, double y, const Activation& activation, miopenDataType_t type) {
    const auto [mode, alpha, beta, gamma] = activation;
    switch (mode) {
        case miopenActivationPASTHRU: return 1;
        case miopenActivationLOGISTIC: return y * (1 - y);
        case miopenActivationTANH:
            return std::abs(beta) <= negligible(type) ? 0 : alpha * (beta - y * y / beta);
        case miopenActivationRELU: return x > 0 ? 1 : 0;
        case miopenActivationSOFTRELU: return logistic(x);
        case miopenActivationABS: return x > 0 ? 1 : -1;
        case miopenActivationPOWER: {
            const double base = alpha + beta * x;
            if (base <= negligible(type)) return 0;
            const bool y_is_lost = std::abs(y) < 0x1p-14 || std::isinf(y);
            return beta * gamma * (y_is_lost ? std::pow(base, gamma - 1) : y / base);
        }
        case miopenActivationCLIPPEDRELU: return x > 0 && x <= alpha ? 1 : 0;
        case miopenActivationLEAKYRELU: return x > 0 ? 1 : alpha;
        case miopenActivationELU: return x > 0 ? 1 : y + alpha;
        case miopenActivationCLAMP: return x > alpha && x <= beta ? 1 : 0;
        case tandemActivationGELU:
        case tandemActivationGELUTanh:
        case tandemActivationSiLU: return gate_at(x, mode).value + gate_at(x, mode).x_times_slope;
        case tandemActivationHardSwish: return x <= -3 ? 0 : x >= 3 ? 1 : (2 * x + 3) / 6;
    }
    return std::nan("");
}

Expected activation_backward(const Activation& activation, const HostTensor& x, const HostTensor& y,
                             const HostTensor& dy) {
    const miopenDataType_t type = dy.description.type;
    const double roundoff = arithmetic_roundoff(type);
    Expected dx = exactly(dy);
    for_each_index(dx.error.size(), [&](std::size_t index) {
        const auto slope_at = [&](double shift) {
            return derivative(x.values[index] + shift, y.values[index], activation, type);
        };
        const double slope = slope_at(0);
        const double reach = roundoff * argument_magnitude(x.values[index], activation);
        const double carried =
            std::max(std::abs(slope_at(-reach) - slope), std::abs(slope_at(reach) - slope));
        const double rounded =
            library_roundoffs * roundoff *
            derivative_magnitude(x.values[index], y.values[index], slope, activation);
        const bool is_blocked = blocks(x.values[index], slope, activation, type);
        dx.tensor.values[index] = is_blocked ? 0 : dy.values[index] * slope;
        dx.error[index] =
            std::abs(dy.values[index]) * (carried + rounded + underflow(activation, type));
    });
    return dx;
}

}  // namespace tandem::reference

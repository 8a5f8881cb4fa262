/** @file
 * Running error analysis. A formula written on Estimates gives its value in double precision, and
 * a first-order bound on how far a kernel strays that does the same operations in its own. */
#pragma once

#include <algorithm>
#include <cmath>

#include "reference/expected.hpp"
#include "reference/rows.hpp"
#include "reference/traversal.hpp"

namespace tandem::reference {

struct Estimate {
    /** An input, which is exact. */
    Estimate(double exact = 0) : value(exact) {}  // NOLINT(google-explicit-constructor)

    /** A result that inherits an error, and adds so many roundoffs of itself. */
    Estimate(double result, double inherited, double roundoffs)
        : value(result), error(inherited + roundoffs * roundoff * std::abs(result) + underflow) {}

    static constexpr double roundoff = 0x1p-24;
    /** A device may flush a subnormal float to zero. */
    static constexpr double underflow = 0x1p-126;

    /** What turns an error into that of the arithmetic on a type. */
    static double scale_for(miopenDataType_t type) { return arithmetic_roundoff(type) / roundoff; }

    double value;
    double error = 0; /**< That of arithmetic in fp32. */
};

/** An error times a slope. An exact or an insensitive operand adds none, even beside an infinity.
 */
inline double carried(double error, double slope) {
    return error == 0 || slope == 0 ? 0 : error * std::abs(slope);
}

inline Estimate operator-(Estimate a) {
    a.value = -a.value;
    return a;
}

inline Estimate operator+(Estimate a, Estimate b) {
    return {a.value + b.value, a.error + b.error, 1};
}

inline Estimate operator-(Estimate a, Estimate b) {
    return a + -b;
}

inline Estimate operator*(Estimate a, Estimate b) {
    return {a.value * b.value, carried(a.error, b.value) + carried(b.error, a.value), 1};
}

/** Here and below, the roundoffs are twice the units in the last place that OpenCL allows. */
inline Estimate operator/(Estimate a, Estimate b) {
    const double quotient = a.value / b.value;
    return {quotient, carried(a.error, 1 / b.value) + carried(b.error, quotient / b.value), 5};
}

/** At 0 the slope is infinite, but the error's root still bounds the result's. */
inline Estimate square_root(Estimate a) {
    const double root = std::sqrt(a.value);
    return {root, std::min(carried(a.error, 0.5 / root), std::sqrt(a.error)), 6};
}

/** max(a, 0), which is exact where no rounding could have made `a` positive. */
inline Estimate positive_part(Estimate a) {
    if (a.value <= -a.error) return 0;
    a.value = std::max(a.value, 0.0);
    return a;
}

/** A kernel's exponential may round its argument twice more. */
inline Estimate logistic(Estimate a) {
    const double result = 1 / (1 + std::exp(-a.value));
    const double slope = result / (1 + std::exp(a.value));
    return {result, carried(a.error + 2 * Estimate::roundoff * std::abs(a.value), slope), 12};
}

/** log(1 + e^a). */
inline Estimate softplus(Estimate a) {
    const double result = std::max(a.value, 0.0) + std::log1p(std::exp(-std::abs(a.value)));
    return {result, carried(a.error, 1 / (1 + std::exp(-a.value))), 16};
}

/** A sum that a kernel takes in any order, in compensated blocks. */
class LongSum {
public:
    void add(Estimate term) {
        total_ += term.value;
        magnitude_ += std::abs(term.value);
        error_ += term.error;
        ++terms_;
    }

    Estimate total() const {
        return {static_cast<double>(total_),
                error_ + long_sum_roundoffs(terms_) * Estimate::roundoff * magnitude_, 1};
    }

private:
    long double total_ = 0;
    double magnitude_ = 0;
    double error_ = 0;
    std::size_t terms_ = 0;
};

/** The tensor whose element at each row-major index is `formula(index)`. */
template <class Formula>
Expected tabulate(miopenDataType_t type, const Lengths& lengths, Formula formula) {
    Expected result = exactly(filled(packed(type, lengths), 0));
    for_each_index(result.error.size(), [&](std::size_t index) {
        const Estimate element = formula(index);
        result.tensor.values[index] = element.value;
        result.error[index] = element.error * Estimate::scale_for(type);
    });
    return result;
}

}  // namespace tandem::reference

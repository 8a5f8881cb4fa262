/** @file
 * The one inner loop of the reference convolution and matmul, and the bound on a sum of products.
 */
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <span>

namespace tandem::reference {

/** Sums that are formed side by side, few enough to stay in the registers of any CPU. */
constexpr std::size_t lane_count = 16;
struct alignas(64) Lanes : std::array<double, lane_count> {};

/** sums[row][lane] += the sum over i of rows[row * row_stride + i] * panel[i][lane]. */
void accumulate(std::span<Lanes> sums, const double* rows, std::size_t row_stride,
                std::span<const Lanes> panel);

/** squares[lane] += the sum over i of panel[i][lane] squared. */
inline void accumulate_squares(Lanes& squares, std::span<const Lanes> panel) {
    for (const Lanes& terms : panel) {
        for (std::size_t lane = 0; lane < lane_count; ++lane) {
            squares[lane] += terms[lane] * terms[lane];
        }
    }
}

inline double sum_of_squares(std::span<const double> values) {
    double sum = 0;
    for (const double value : values) sum += value * value;
    return sum;
}

/** Bounds the error of the dot product of two vectors of `terms` elements.
 *
 * The product of their norms is at least the sum of the products' magnitudes, and costs far less.
 * The worst case, `terms` roundoffs of that, would pass almost anything on a long sum, but
 * rounding errors add up like a random walk, so the root of `terms` takes its place. Rounded
 * operands err independently too, each by a roundoff of a typical product, which is the norms over
 * `terms`. The constants leave room for short sums and for Winograd's transforms. However long a
 * sum is, its own rounding may not pass `ceiling`, and a device may flush subnormal terms to zero.
 */
struct DotProductBound {
    DotProductBound(std::size_t terms, double sum_roundoff, double operand_roundoff, double ceiling)
        : per_norm(std::min(sum_roundoff * (std::sqrt(terms) + 16), ceiling) +
                   operand_roundoff * 16 / std::sqrt(terms)),
          per_sum(2 * operand_roundoff),
          flushed(sum_roundoff < 0x1p-24 ? 0 : static_cast<double>(terms) * 0x1p-126) {}

    double operator()(double sum, double squares_a, double squares_b) const {
        return per_norm * std::sqrt(squares_a * squares_b) + per_sum * std::abs(sum) + flushed;
    }

    double per_norm;
    double per_sum; /**< Truncation shrinks all products alike, and so the sum. */
    double flushed;
};

}  // namespace tandem::reference

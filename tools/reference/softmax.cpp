#include "reference/softmax.hpp"

#include <algorithm>
#include <cmath>

#include "reference/rows.hpp"
#include "reference/traversal.hpp"

namespace tandem::reference {
namespace {

Rows rows_of(const Softmax& softmax, const Lengths& lengths) {
    Lengths sums = lengths;
    std::fill(sums.begin() + 1,
              softmax.mode == MIOPEN_SOFTMAX_MODE_CHANNEL ? sums.begin() + 2 : sums.end(), 1);
    return {lengths, sums};
}

/** The roundoffs in e^x: its own six, and what the rounding of x grows into. */
double exponential_roundoffs(double x) {
    return std::isinf(x) ? 0 : 6 + 3 * std::abs(x);
}

}  // namespace

Expected softmax_forward(const Softmax& softmax, const HostTensor& x) {
    const Rows rows = rows_of(softmax, x.lengths());
    const double roundoff = arithmetic_roundoff(x.description.type);
    Expected y = exactly(x);
    for_each_task(rows.starts.size(), [&](std::size_t row) {
        const double* values = &x.values[rows.starts[row]];
        double largest = -HUGE_VAL;
        for (const std::size_t place : rows.places) largest = std::max(largest, values[place]);
        double sum = 0;
        double sum_error = 0;
        for (const std::size_t place : rows.places) {
            const double shifted = values[place] - largest;
            sum += std::exp(shifted);
            sum_error += std::exp(shifted) * exponential_roundoffs(shifted);
        }
        // A kernel that finds the largest value as it sums also rescales the sum on the way.
        const double sum_roundoffs = sum_error / sum + long_sum_roundoffs(2 * rows.places.size());

        for (const std::size_t place : rows.places) {
            const double shifted = values[place] - largest;
            double& value = y.tensor.values[rows.starts[row] + place];
            double& error = y.error[rows.starts[row] + place];
            if (softmax.algorithm == MIOPEN_SOFTMAX_LOG) {
                value = shifted - std::log(sum);
                error = std::isinf(value) ? 0 : roundoff * (8 * std::abs(value) + sum_roundoffs);
            } else {
                value = std::exp(shifted) / sum;
                error = roundoff * value * (exponential_roundoffs(shifted) + sum_roundoffs + 6);
            }
        }
    });
    return y;
}

Expected softmax_backward(const Softmax& softmax, const HostTensor& y, const HostTensor& dy) {
    const Rows rows = rows_of(softmax, y.lengths());
    const double roundoff = arithmetic_roundoff(y.description.type);
    const bool is_logarithm = softmax.algorithm == MIOPEN_SOFTMAX_LOG;
    Expected dx = exactly(dy);
    for_each_task(rows.starts.size(), [&](std::size_t row) {
        double sum = 0;
        double magnitude = 0;
        for (const std::size_t place : rows.places) {
            const std::size_t index = rows.starts[row] + place;
            const double term = dy.values[index] * (is_logarithm ? 1 : y.values[index]);
            sum += term;
            magnitude += std::abs(term);
        }
        for (const std::size_t place : rows.places) {
            const std::size_t index = rows.starts[row] + place;
            const double share = is_logarithm ? std::exp(y.values[index]) : y.values[index];
            const double own = dy.values[index] * (is_logarithm ? 1 : share);
            const double roundoffs =
                long_sum_roundoffs(rows.places.size()) + exponential_roundoffs(y.values[index]);
            dx.tensor.values[index] = own - share * sum;
            dx.error[index] =
                roundoff * (4 * std::abs(own) + roundoffs * std::abs(share) * magnitude);
        }
    });
    return dx;
}

}  // namespace tandem::reference

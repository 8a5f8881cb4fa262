#include "reference/layer_norm.hpp"

#include <algorithm>
#include <cmath>

#include "reference/number_format.hpp"
#include "reference/rows.hpp"
#include "reference/traversal.hpp"

namespace tandem::reference {
namespace {

Expected zeros(const HostTensor& like, std::int64_t count) {
    return exactly(filled(packed(like.description.type, {count}), 0));
}

std::size_t parameter_of(const LayerNorm& norm, std::size_t index) {
    return index / norm.run % norm.parameters;
}

/** The most that fp32 loses of a value which is the sum of two 16-bit inputs. */
double rounding_of_sums(miopenDataType_t type, std::span<const double> values) {
    if (size_of(type) > 2) return 0;
    double most = 0;
    for (const double value : values)
        most = std::max(most, std::abs(value - static_cast<float>(value)));
    return most;
}

}  // namespace

LayerNorm LayerNorm::from_axis(const Lengths& x, std::size_t first_axis, bool centres) {
    const std::int64_t length =
        product({x.begin() + static_cast<std::ptrdiff_t>(first_axis), x.end()});
    return {.rows = product(x) / length, .parameters = length, .centres = centres};
}

LayerNorm LayerNorm::in_groups(const Lengths& x, std::int64_t groups) {
    return {.rows = x[0] * groups, .parameters = x[1], .run = product(x) / (x[0] * x[1])};
}

NormalizedRows layer_norm_forward(const LayerNorm& norm, const HostTensor& x,
                                  const HostTensor& weight, const HostTensor& bias) {
    const std::size_t length = x.values.size() / norm.rows;
    const auto count = static_cast<double>(length);
    const double roundoff = arithmetic_roundoff(x.description.type);
    const double summing = roundoff * (long_sum_roundoffs(length) + 16);
    NormalizedRows result{exactly(x), zeros(weight, norm.rows), zeros(weight, norm.rows)};
    for_each_task(norm.rows, [&](std::size_t row) {
        const std::span values(&x.values[row * length], length);
        double sum = 0;
        for (const double value : values) sum += norm.centres ? value : 0;
        const double mean = sum / count;
        double variance = 0;
        double mean_distance = 0;
        for (const double value : values) {
            variance += (value - mean) * (value - mean) / count;
            mean_distance += norm.centres ? std::abs(value - mean) / count : 0;
        }
        const double rstd = 1 / std::sqrt(variance + norm.epsilon);
        // No error is relative to the mean itself, or to an outlier.
        const double rounding = rounding_of_sums(x.description.type, values);
        const double mean_error = summing * mean_distance + 2 * rounding;
        const double rstd_error = rstd * (summing + rounding * rstd);
        result.mean.tensor.values[row] = mean;
        result.mean.error[row] = mean_error + roundoff * std::abs(mean);
        result.rstd.tensor.values[row] = rstd;
        result.rstd.error[row] = rstd_error;
        for (std::size_t index = row * length; index < (row + 1) * length; ++index) {
            const double gain = weight.values[parameter_of(norm, index)];
            const double shift = bias.values[parameter_of(norm, index)];
            const double distance = x.values[index] - mean;
            result.y.tensor.values[index] = gain * distance * rstd + shift;
            result.y.error[index] =
                std::abs(gain) * (rstd * mean_error + std::abs(distance) * rstd_error) +
                2 * roundoff * std::abs(shift);
        }
    });
    return result;
}

RowGradients layer_norm_backward(const LayerNorm& norm, const HostTensor& x, const HostTensor& dy,
                                 const HostTensor& weight, const HostTensor& mean,
                                 const HostTensor& rstd) {
    const std::size_t length = x.values.size() / norm.rows;
    const auto count = static_cast<double>(length);
    const double roundoff = arithmetic_roundoff(x.description.type);
    const double along = roundoff * (long_sum_roundoffs(length) + 8);
    const double across = roundoff * (long_sum_roundoffs(norm.rows * norm.run) + 4);
    RowGradients result{exactly(x), zeros(weight, norm.parameters), zeros(weight, norm.parameters)};
    const auto accumulate = [&](Expected& sums, std::size_t index, double term) {
        sums.tensor.values[parameter_of(norm, index)] += term;
        sums.error[parameter_of(norm, index)] += across * std::abs(term);
    };
    for (std::size_t row = 0; row * length < x.values.size(); ++row) {
        const auto normalized = [&](std::size_t index) {
            return (x.values[index] - (norm.centres ? mean.values[row] : 0)) * rstd.values[row];
        };
        const auto scaled = [&](std::size_t index) {
            return dy.values[index] * weight.values[parameter_of(norm, index)];
        };
        double level = 0;
        double slope = 0;
        double level_magnitude = 0;
        double slope_magnitude = 0;
        for (std::size_t index = row * length; index < (row + 1) * length; ++index) {
            level += norm.centres ? scaled(index) / count : 0;
            slope += scaled(index) * normalized(index) / count;
            level_magnitude += std::abs(scaled(index)) / count;
            slope_magnitude += std::abs(scaled(index) * normalized(index)) / count;
            accumulate(result.dw, index, dy.values[index] * normalized(index));
            accumulate(result.db, index, dy.values[index]);
        }
        for (std::size_t index = row * length; index < (row + 1) * length; ++index) {
            result.dx.tensor.values[index] =
                rstd.values[row] * (scaled(index) - level - normalized(index) * slope);
            result.dx.error[index] =
                std::abs(rstd.values[row]) *
                (4 * roundoff * std::abs(scaled(index)) +
                 along * (level_magnitude + std::abs(normalized(index)) * slope_magnitude));
        }
    }
    return result;
}

}  // namespace tandem::reference

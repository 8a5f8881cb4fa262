#include "reference/reduction.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "reference/number_format.hpp"
#include "reference/rows.hpp"
#include "reference/traversal.hpp"

namespace tandem::reference {
namespace {

struct Outcome {
    double value = 0;
    double roundoffs = 0;
    double magnitude = 0; /**< What the roundoffs are relative to. */
    std::ptrdiff_t index = 0;
};

/** A row of nothing but NaNs that are passed over gives `otherwise`, at the index 0. */
template <class Order>
Outcome extreme(const std::vector<double>& row, Order precedes, double otherwise,
                miopenNanPropagation_t nan) {
    const bool propagates = nan == MIOPEN_PROPAGATE_NAN;
    const auto found = std::ranges::min_element(row, [&](double first, double second) {
        if (std::isnan(first) == std::isnan(second)) return precedes(first, second);
        return std::isnan(first) == propagates;
    });
    return {.value = std::isnan(*found) && !propagates ? otherwise : *found,
            .index = found - row.begin()};
}

/** It works in long double, so that its own rounding does not count against fp64 kernels. */
Outcome reduce_row(miopenReduceTensorOp_t operation, const std::vector<double>& row,
                   miopenNanPropagation_t nan) {
    std::vector<double> magnitudes = row;
    for (double& value : magnitudes) value = std::abs(value);
    const auto count = static_cast<double>(row.size());
    const double roundoffs = long_sum_roundoffs(row.size()) + 6;
    const auto sum = static_cast<double>(std::accumulate(row.begin(), row.end(), 0.0L));
    const auto norm =
        static_cast<double>(std::accumulate(magnitudes.begin(), magnitudes.end(), 0.0L));
    switch (operation) {
        case MIOPEN_REDUCE_TENSOR_ADD: return {sum, roundoffs, norm};
        case MIOPEN_REDUCE_TENSOR_AVG: return {sum / count, roundoffs, norm / count};
        case MIOPEN_REDUCE_TENSOR_NORM1: return {norm, roundoffs, norm};
        case MIOPEN_REDUCE_TENSOR_MIN: return extreme(row, std::less(), HUGE_VAL, nan);
        case MIOPEN_REDUCE_TENSOR_MAX: return extreme(row, std::greater(), -HUGE_VAL, nan);
        case MIOPEN_REDUCE_TENSOR_AMAX: return extreme(magnitudes, std::greater(), 0, nan);
        case MIOPEN_REDUCE_TENSOR_MUL: {
            const auto all = static_cast<double>(
                std::accumulate(row.begin(), row.end(), 1.0L, std::multiplies()));
            return {all, summing_roundoffs(row.size()) + 6, std::abs(all)};
        }
        case MIOPEN_REDUCE_TENSOR_NORM2: {
            const auto root = static_cast<double>(
                std::sqrt(std::inner_product(row.begin(), row.end(), row.begin(), 0.0L, std::plus(),
                                             std::multiplies<long double>())));
            return {root, roundoffs, root};
        }
    }
    return {NAN};
}

}  // namespace

Reduced reduce(miopenReduceTensorOp_t operation, const HostTensor& input, const Description& result,
               miopenNanPropagation_t nan) {
    const Rows rows(input.lengths(), result.lengths);
    Reduced reduced{exactly(filled(result, 0)),
                    exactly(filled(packed(miopenInt32, result.lengths), 0))};
    for_each_task(rows.starts.size(), [&](std::size_t row) {
        std::vector<double> values;
        values.reserve(rows.places.size());
        for (const std::size_t place : rows.places) {
            values.push_back(input.values[rows.starts[row] + place]);
        }
        const Outcome outcome = reduce_row(operation, values, nan);
        reduced.values.tensor.values[row] = outcome.value;
        reduced.values.error[row] =
            outcome.roundoffs *
            (outcome.magnitude * arithmetic_roundoff(result.type) + smallest_step(miopenDouble));
        reduced.indices.tensor.values[row] = static_cast<double>(outcome.index);
    });
    return reduced;
}

}  // namespace tandem::reference

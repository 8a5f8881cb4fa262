#include "reference/reduction.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "reference/rows.hpp"
#include "reference/traversal.hpp"

namespace tandem::reference {
namespace {

struct Outcome {
    double value = 0;
    double roundoffs = 0; /**< The error, over the unit roundoff. */
    std::ptrdiff_t index = 0;
};

Outcome reduce_row(miopenReduceTensorOp_t operation, const std::vector<double>& row) {
    std::vector<double> magnitudes = row;
    for (double& value : magnitudes) value = std::abs(value);
    const auto count = static_cast<double>(row.size());
    const double roundoffs = summing_roundoffs(row.size()) + 6;
    const double sum = std::reduce(row.begin(), row.end());
    const double norm = std::reduce(magnitudes.begin(), magnitudes.end());
    const auto extreme = [](const std::vector<double>& values, auto precedes) {
        const auto found = std::ranges::min_element(values, precedes);
        return Outcome{*found, 0, found - values.begin()};
    };
    switch (operation) {
        case MIOPEN_REDUCE_TENSOR_ADD: return {sum, roundoffs * norm};
        case MIOPEN_REDUCE_TENSOR_AVG: return {sum / count, roundoffs * norm / count};
        case MIOPEN_REDUCE_TENSOR_NORM1: return {norm, roundoffs * norm};
        case MIOPEN_REDUCE_TENSOR_MIN: return extreme(row, std::less());
        case MIOPEN_REDUCE_TENSOR_MAX: return extreme(row, std::greater());
        case MIOPEN_REDUCE_TENSOR_AMAX: return extreme(magnitudes, std::greater());
        case MIOPEN_REDUCE_TENSOR_MUL: {
            const double all = std::reduce(row.begin(), row.end(), 1.0, std::multiplies());
            return {all, roundoffs * std::abs(all)};
        }
        case MIOPEN_REDUCE_TENSOR_NORM2: {
            const double root =
                std::sqrt(std::inner_product(row.begin(), row.end(), row.begin(), 0.0));
            return {root, roundoffs * root};
        }
    }
    return {NAN};
}

}  // namespace

Reduced reduce(miopenReduceTensorOp_t operation, const HostTensor& input,
               const Description& result) {
    const Rows rows(input.lengths(), result.lengths);
    Reduced reduced{exactly(filled(result, 0)),
                    exactly(filled(packed(miopenInt32, result.lengths), 0))};
    for_each_task(rows.starts.size(), [&](std::size_t row) {
        std::vector<double> values;
        values.reserve(rows.places.size());
        for (const std::size_t place : rows.places) {
            values.push_back(input.values[rows.starts[row] + place]);
        }
        const Outcome outcome = reduce_row(operation, values);
        reduced.values.tensor.values[row] = outcome.value;
        reduced.values.error[row] = outcome.roundoffs * arithmetic_roundoff(result.type);
        reduced.indices.tensor.values[row] = static_cast<double>(outcome.index);
    });
    return reduced;
}

}  // namespace tandem::reference

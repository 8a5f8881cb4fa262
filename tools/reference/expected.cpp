#include "reference/expected.hpp"

#include <cmath>
#include <utility>

#include "reference/number_format.hpp"
#include "reference/traversal.hpp"

namespace tandem::reference {

double arithmetic_roundoff(miopenDataType_t type) {
    return unit_roundoff(type == miopenDouble ? miopenDouble : miopenFloat);
}

Expected exactly(HostTensor tensor) {
    std::vector<double> error(tensor.values.size());
    return {std::move(tensor), std::move(error)};
}

void pass_through_memory(Expected& result) {
    const miopenDataType_t type = result.tensor.description.type;
    for_each_index(result.error.size(), [&](std::size_t index) {
        const double magnitude = std::abs(result.tensor.values[index]) + result.error[index];
        result.error[index] += unit_roundoff(type) * magnitude + smallest_step(type) / 2;
    });
}

void scale(Expected& result, double factor) {
    const double roundoff = arithmetic_roundoff(result.tensor.description.type);
    for_each_index(result.error.size(), [&](std::size_t index) {
        const double value = result.tensor.values[index] *= factor;
        // The factor is rounded, and so is the product.
        result.error[index] =
            std::abs(factor) * result.error[index] + 2 * roundoff * std::abs(value);
    });
}

void add(Expected& result, const HostTensor& addend, double factor) {
    if (factor == 0) return;
    const double roundoff = arithmetic_roundoff(result.tensor.description.type);
    const Description view = broadcast(addend.lengths(), result.tensor.lengths());
    for_each_element(view, [&](std::size_t index, std::size_t source) {
        double& value = result.tensor.values[index];
        const double term = factor * addend.values[source];
        // A kernel may add its terms in another order, so the bound is on their magnitudes.
        result.error[index] += 4 * roundoff * (std::abs(value) + std::abs(term));
        value += term;
    });
}

void normalize(Expected& result, const BatchNormEstimates& estimates) {
    const double roundoff = arithmetic_roundoff(result.tensor.description.type);
    const Description view = broadcast(estimates.scale.lengths(), result.tensor.lengths());
    for_each_element(view, [&](std::size_t index, std::size_t source) {
        double& value = result.tensor.values[index];
        const double mean = estimates.mean.values[source];
        const double bias = estimates.bias.values[source];
        const double gain = estimates.scale.values[source] /
                            std::sqrt(estimates.variance.values[source] + estimates.epsilon);
        // OpenCL's reciprocal root may be off by four roundoffs, and five operations follow it.
        const double magnitude =
            std::abs(gain) * (std::abs(value) + std::abs(mean)) + std::abs(bias);
        result.error[index] = std::abs(gain) * result.error[index] + 10 * roundoff * magnitude;
        value = gain * (value - mean) + bias;
    });
}

}  // namespace tandem::reference

#include "reference/lrn.hpp"

#include <cmath>

#include "reference/number_format.hpp"
#include "reference/traversal.hpp"
#include "reference/window_sums.hpp"

namespace tandem::reference {
namespace {

/** OpenCL's pow may be off by 16 units in the last place, and a few operations follow it. */
constexpr double power_roundoffs = 40;

/** The row-major indices of the elements in the window of one. */
std::vector<std::size_t> window_of(const Lrn& lrn, const Lengths& lengths, std::size_t index) {
    std::vector<std::size_t> members{index};
    std::size_t stride = 1;
    for (std::size_t axis = lengths.size() - 1; axis >= 1; stride *= lengths[axis--]) {
        if ((axis == 1) != (lrn.mode == miopenLRNCrossChannel)) continue;
        const auto own = static_cast<std::int64_t>(index / stride % lengths[axis]);
        std::vector<std::size_t> wider;
        for (std::int64_t other = std::max<std::int64_t>(own - (lrn.window - 1) / 2, 0);
             other <= own + lrn.window / 2 && other < lengths[axis]; ++other) {
            for (const std::size_t member : members)
                wider.push_back(member + (other - own) * stride);
        }
        members = wider;
    }
    return members;
}

double area_of(const Lrn& lrn) {
    return std::pow(lrn.window, lrn.mode == miopenLRNCrossChannel ? 1 : 2);
}

}  // namespace

Responses lrn_forward(const Lrn& lrn, const HostTensor& x) {
    const double roundoff = arithmetic_roundoff(x.description.type);
    Responses result{exactly(x), exactly(x)};
    for_each_index(x.values.size(), [&](std::size_t index) {
        double sum = 0;
        for (const std::size_t member : window_of(lrn, x.lengths(), index)) {
            sum += x.values[member] * x.values[member];
        }
        const double term = lrn.alpha / area_of(lrn) * sum;
        const double scale = result.scales.tensor.values[index] = lrn.offset + term;
        const double scale_error = result.scales.error[index] =
            roundoff * (window_roundoffs(area_of(lrn)) + 4) *
            (std::abs(lrn.offset) + std::abs(term));
        const double y = result.y.tensor.values[index] *= std::pow(scale, -lrn.beta);
        result.y.error[index] =
            std::abs(y) * (std::abs(lrn.beta) * scale_error / scale + power_roundoffs * roundoff);
    });
    return result;
}

Expected lrn_backward(const Lrn& lrn, const HostTensor& x, const HostTensor& dy) {
    const miopenDataType_t type = x.description.type;
    const Responses forward = lrn_forward(lrn, x);
    // Kernels may take y, and s or its root, as the forward pass stored them.
    const double relative =
        (std::abs(lrn.beta) + 2) *
        (2 * unit_roundoff(type) +
         arithmetic_roundoff(type) * (window_roundoffs(area_of(lrn)) + power_roundoffs));
    Expected dx = exactly(filled(x.description, 0));
    const auto pass = [&](std::size_t index, double gradient) {
        dx.tensor.values[index] += gradient;
        dx.error[index] += relative * std::abs(gradient);
    };
    for (std::size_t index = 0; index < x.values.size(); ++index) {
        const double scale = forward.scales.tensor.values[index];
        pass(index, dy.values[index] * std::pow(scale, -lrn.beta));
        for (const std::size_t member : window_of(lrn, x.lengths(), index)) {
            const double by_y = -2 * lrn.beta * lrn.alpha / area_of(lrn) * x.values[member] /
                                scale * dy.values[index];
            pass(member, by_y * forward.y.tensor.values[index]);
            dx.error[member] += std::abs(by_y) * smallest_step(type);
        }
    }
    return dx;
}

}  // namespace tandem::reference

#include "reference/batch_norm.hpp"

#include <algorithm>
#include <cmath>

#include "reference/number_format.hpp"
#include "reference/traversal.hpp"

namespace tandem::reference {
namespace {

/** A number and its error bound, so that a formula written once gives both. */
struct Bounded {
    double value;
    double error = 0;
};

/** Each operation is allowed a few roundings, since a kernel may group them in another way. */
struct Arithmetic {
    explicit Arithmetic(const HostTensor& data)
        : roundoff(arithmetic_roundoff(data.description.type)),
          underflow(
              smallest_step(data.description.type == miopenDouble ? miopenDouble : miopenFloat)) {}

    Bounded rounded(double value, double error) const {
        return {value, error + 3 * (roundoff * std::abs(value) + underflow)};
    }
    Bounded plus(Bounded a, Bounded b) const {
        return rounded(a.value + b.value, a.error + b.error);
    }
    Bounded minus(Bounded a, Bounded b) const { return plus(a, {-b.value, b.error}); }
    Bounded times(Bounded a, Bounded b) const {
        return rounded(a.value * b.value,
                       a.error * (std::abs(b.value) + b.error) + b.error * std::abs(a.value));
    }
    Bounded inverse_root(Bounded variance, double epsilon) const {
        const double value = 1 / std::sqrt(variance.value + epsilon);
        const double most = 1 / std::sqrt(std::max(variance.value - variance.error, 0.0) + epsilon);
        return rounded(value, most - value + 4 * roundoff * value);
    }

    /** The error of a sum, relative to the sum of its terms' magnitudes. It stops growing with
     * their number, at 4e-6 in fp32. */
    double of_sum(double terms) const { return roundoff * (16 + std::min(std::sqrt(terms), 48.0)); }

    double roundoff;
    double underflow;
};

/** Wider than double, so that the reference's own rounding does not count against fp64 kernels. */
struct Sum {
    void add(Bounded term) {
        value += term.value;
        magnitude += std::abs(term.value);
        error += term.error;
    }
    Bounded total(double relative_error) const {
        return {static_cast<double>(value), error + relative_error * magnitude};
    }

    long double value = 0;
    double magnitude = 0;
    double error = 0;
};

Bounded at(const Expected& tensor, std::size_t index) {
    return {tensor.tensor.values[index], tensor.error[index]};
}

void put(Expected& tensor, std::size_t index, Bounded number) {
    tensor.tensor.values[index] = number.value;
    tensor.error[index] = number.error;
}

/** Data as images x features x places, where a feature is what has a mean of its own. */
struct Features {
    Features(const HostTensor& data, const Description& parameter)
        : images(data.lengths()[0]),
          count(parameter.element_count()),
          places(data.values.size() / images / count) {}

    double samples() const { return static_cast<double>(images * places); }

    template <class Visit>
    void for_each_sample(std::size_t feature, Visit visit) const {
        for (std::size_t image = 0; image < images; ++image) {
            const std::size_t first = (image * count + feature) * places;
            for (std::size_t index = first; index < first + places; ++index) visit(index);
        }
    }

    std::size_t images;
    std::size_t count;
    std::size_t places;
};

/** (x - mean) / deviation. */
Bounded standardized(const Arithmetic& math, const Statistics& statistics, std::size_t feature,
                     double x) {
    return math.times(math.minus({x}, at(statistics.mean, feature)),
                      at(statistics.inverse_deviation, feature));
}

Expected before_activation(const BatchNorm& layer, const HostTensor& x) {
    const Arithmetic math(x);
    const Features features(x, layer.scale.description);
    Expected z = exactly(x);
    for_each_task(features.count, [&](std::size_t feature) {
        features.for_each_sample(feature, [&](std::size_t index) {
            const Bounded h = standardized(math, layer.statistics, feature, x.values[index]);
            put(z, index,
                math.plus(math.times(h, {layer.scale.values[feature]}),
                          {layer.bias.values[feature]}));
            if (layer.residual)
                put(z, index, math.plus(at(z, index), {layer.residual->values[index]}));
        });
    });
    return z;
}

/** Where rounding could put the activation's input on either side of a corner, both are right. */
Expected through_activation(const BatchNorm& layer, const HostTensor& x, const HostTensor& dy) {
    Expected gradient = exactly(dy);
    if (layer.activation.mode == miopenActivationPASTHRU) return gradient;
    constexpr double function_roundoffs = 64;
    const Arithmetic math(x);
    const Expected z = before_activation(layer, x);
    const auto slope_at = [&](double input) {
        const miopenDataType_t type = x.description.type;
        return derivative(input, activate(input, layer.activation, type), layer.activation, type);
    };
    for_each_index(dy.values.size(), [&](std::size_t index) {
        const auto [input, reach] = at(z, index);
        const double slope = slope_at(input);
        const double doubt = std::max(std::abs(slope_at(input - reach) - slope),
                                      std::abs(slope_at(input + reach) - slope)) +
                             function_roundoffs * math.roundoff * std::max(std::abs(slope), 1.0);
        put(gradient, index, math.times({dy.values[index]}, {slope, doubt}));
    });
    return gradient;
}

}  // namespace

Lengths batch_norm_lengths(miopenBatchNormMode_t mode, const Lengths& x) {
    Lengths lengths = mode == miopenBNSpatial ? Lengths(x.size(), 1) : x;
    lengths[0] = 1;
    lengths[1] = x[1];
    return lengths;
}

BatchStatistics batch_statistics(const HostTensor& x, const Description& mean,
                                 const Description& variance, double epsilon) {
    const Arithmetic math(x);
    const Features features(x, mean);
    const double samples = features.samples();
    BatchStatistics result{{exactly(filled(mean, 0)), exactly(filled(variance, 0))},
                           exactly(filled(variance, 0))};
    for_each_task(features.count, [&](std::size_t feature) {
        long double sum = 0;
        features.for_each_sample(feature, [&](std::size_t index) { sum += x.values[index]; });
        // Even a long double drifts by more than an fp64 kernel may, which a second pass corrects.
        long double centre = sum / samples;
        long double excess = 0;
        features.for_each_sample(feature,
                                 [&](std::size_t index) { excess += x.values[index] - centre; });
        if (std::isfinite(excess)) centre += excess / samples;
        const auto average = static_cast<double>(centre);
        long double squares = 0;
        double distances = 0;
        features.for_each_sample(feature, [&](std::size_t index) {
            const long double distance = x.values[index] - centre;
            squares += distance * distance;
            distances += static_cast<double>(std::abs(distance));
        });
        const auto spread = static_cast<double>(squares / samples);

        // No error of a kernel's is relative to the mean itself, or to an outlier. The mean here
        // is a double, though, and so has been rounded.
        const double drift =
            math.of_sum(samples) * (distances / samples + math.underflow / math.roundoff) +
            2 * unit_roundoff(miopenDouble) * std::abs(average);
        const Bounded biased{spread, 2 * math.of_sum(samples) * spread + drift * drift};
        put(result.mean, feature, {average, drift});
        put(result.inverse_deviation, feature, math.inverse_root(biased, epsilon));
        put(result.unbiased_variance, feature, math.times(biased, {samples / (samples - 1)}));
    });
    return result;
}

Description statistics_description(const Description& x) {
    Lengths lengths = batch_norm_lengths(miopenBNSpatial, x.lengths);
    lengths[0] = 2;
    return packed(x.type == miopenDouble ? miopenDouble : miopenFloat, lengths);
}

Expected means_and_deviations(const HostTensor& x) {
    const Description described = statistics_description(x.description);
    const Description row =
        packed(described.type, batch_norm_lengths(miopenBNSpatial, described.lengths));
    const BatchStatistics batch = batch_statistics(x, row, row, 0);
    Expected both = batch.mean;
    both.tensor.description = described;
    const std::size_t channels = both.error.size();
    const double biasing = 1 - static_cast<double>(channels) / static_cast<double>(x.values.size());
    for (std::size_t channel = 0; channel < channels; ++channel) {
        const double variance = batch.unbiased_variance.tensor.values[channel];
        const double largest = variance + batch.unbiased_variance.error[channel];
        both.tensor.values.push_back(std::sqrt(variance * biasing));
        both.error.push_back(std::sqrt(largest * biasing) - both.tensor.values.back());
    }
    return both;
}

Statistics estimated_statistics(const HostTensor& mean, const HostTensor& variance,
                                double epsilon) {
    Statistics result{exactly(mean), exactly(variance)};
    for (std::size_t index = 0; index < variance.values.size(); ++index) {
        put(result.inverse_deviation, index,
            Arithmetic(variance).inverse_root({variance.values[index]}, epsilon));
    }
    return result;
}

Expected moving_average(const HostTensor& old, Expected current, double factor) {
    scale(current, factor);
    add(current, old, 1 - factor);
    return current;
}

Expected batch_norm_forward(const BatchNorm& layer, const HostTensor& x) {
    Expected y = before_activation(layer, x);
    activate(y, layer.activation);
    return y;
}

BatchNormGradients batch_norm_backward(const BatchNorm& layer, const HostTensor& x,
                                       const HostTensor& dy) {
    const Arithmetic math(x);
    const Features features(x, layer.scale.description);
    BatchNormGradients result{through_activation(layer, x, dy), exactly(layer.bias),
                              exactly(layer.bias)};
    if (layer.residual) result.residual = result.dx;
    // With a residual, dx comes from the stored gradient. A clamp passes dy on without rounding.
    const auto as_stored = [&](Bounded gradient, std::size_t index) {
        const miopenDataType_t type = dy.description.type;
        if (layer.residual && gradient.value != dy.values[index] && gradient.value != 0)
            gradient.error += unit_roundoff(type) * (std::abs(gradient.value) + gradient.error) +
                              smallest_step(type);
        return gradient;
    };
    for_each_task(features.count, [&](std::size_t feature) {
        const auto h = [&](std::size_t index) {
            return standardized(math, layer.statistics, feature, x.values[index]);
        };
        Sum of_bias;
        Sum of_scale;
        features.for_each_sample(feature, [&](std::size_t index) {
            of_bias.add(at(result.dx, index));
            of_scale.add(math.times(at(result.dx, index), h(index)));
        });
        put(result.bias, feature, of_bias.total(math.of_sum(features.samples())));
        put(result.scale, feature, of_scale.total(math.of_sum(features.samples())));

        const Bounded share{1 / features.samples()};
        const Bounded level = math.times(at(result.bias, feature), share);
        const Bounded slope = math.times(at(result.scale, feature), share);
        const Bounded gain = math.times({layer.scale.values[feature]},
                                        at(layer.statistics.inverse_deviation, feature));
        features.for_each_sample(feature, [&](std::size_t index) {
            const Bounded correction = math.plus(level, math.times(slope, h(index)));
            put(result.dx, index,
                math.times(gain, math.minus(as_stored(at(result.dx, index), index), correction)));
        });
    });
    return result;
}

}  // namespace tandem::reference

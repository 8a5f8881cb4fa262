#include "reference/misc.hpp"

#include <numeric>

#include "reference/axis.hpp"
#include "reference/estimate.hpp"

namespace tandem::reference {
namespace {

miopenDataType_t type_of(const HostTensor& tensor) {
    return tensor.description.type;
}

/** `choose` takes the values of a line, and gives a position. */
template <class Choose>
Reduced select_along(const HostTensor& x, std::size_t axis, miopenDataType_t index_type,
                     Choose choose) {
    const Axis along(x.lengths(), axis);
    const Lengths lengths = without_axis(x.lengths(), axis);
    Reduced selected;
    selected.indices = tabulate(index_type, lengths, [&](std::size_t line) {
        std::vector<double> values(along.length());
        for (std::size_t position = 0; position < values.size(); ++position)
            values[position] = x.values[along.index_of(line, position)];
        return static_cast<double>(choose(values));
    });
    selected.values = tabulate(type_of(x), lengths, [&](std::size_t line) {
        const auto position = static_cast<std::size_t>(selected.indices.tensor.values[line]);
        return x.values[along.index_of(line, position)];
    });
    return selected;
}

bool sorts_before(double first, double second) {
    if (std::isnan(first) || std::isnan(second)) return !std::isnan(first);
    return first < second || (first == second && std::signbit(first) && !std::signbit(second));
}

/** `term(index)` gives each of a loss's terms. */
template <class Term>
Expected reduce_terms(miopenDataType_t type, const Lengths& lengths,
                      miopenLossReductionMode_t reduction, Term term) {
    if (reduction == MIOPEN_LOSS_REDUCTION_NONE) return tabulate(type, lengths, term);
    const auto count = static_cast<std::size_t>(product(lengths));
    LongSum sum;
    for (std::size_t index = 0; index < count; ++index) sum.add(term(index));
    const double divisor = reduction == MIOPEN_LOSS_REDUCTION_MEAN ? static_cast<double>(count) : 1;
    return tabulate(type, {1}, [&](std::size_t) { return sum.total() * (Estimate(1) / divisor); });
}

Lengths coordinates_of(std::size_t index, const Lengths& lengths) {
    Lengths coordinates = lengths;
    for (std::size_t axis = lengths.size(); axis-- > 0; index /= lengths[axis])
        coordinates[axis] = static_cast<std::int64_t>(index % lengths[axis]);
    return coordinates;
}

/** The row-major index in dx of the element of dy at these coordinates, if it has one. */
std::optional<std::size_t> destination_of(const Indexing& indexing, const Lengths& source,
                                          std::span<const HostTensor> indices, const Lengths& dx) {
    const auto first = static_cast<std::size_t>(indexing.dims.front());
    const auto last = static_cast<std::size_t>(indexing.dims.back());
    Lengths place(dx.size());
    for (std::size_t axis = 0; axis < dx.size(); ++axis) {
        const std::size_t followed = axis > last ? first + axis - last : axis;
        place[axis] = followed < source.size() ? source[followed] : 0;
    }
    for (std::size_t number = 0; number < indices.size(); ++number) {
        const std::int64_t length = dx[indexing.dims[number]];
        const auto index = static_cast<std::int64_t>(indices[number].values[source[first]]);
        if (index < -length || index >= length) return std::nullopt;
        place[indexing.dims[number]] = index < 0 ? index + length : index;
    }
    place[0] += indexing.offset;
    for (std::size_t slice = 0; slice < indexing.slices.size(); slice += 4)
        place[indexing.slices[slice]] *= indexing.slices[slice + 3];
    std::size_t destination = 0;
    for (std::size_t axis = 0; axis < dx.size(); ++axis) {
        if (place[axis] >= dx[axis]) return std::nullopt;
        destination = destination * dx[axis] + place[axis];
    }
    return destination;
}

/** 1 - beta^step, which a kernel takes as an exponential of a logarithm. */
Estimate bias_correction(const Adam& adam, double beta) {
    if (!adam.correct_bias) return 1;
    return {static_cast<double>(1 - std::pow(static_cast<long double>(beta), adam.step)), 0, 16};
}

AdamState<Estimate> advance(const Adam& adam, AdamState<Estimate> state, Estimate gradient) {
    auto& [parameter, mean, square, most_square] = state;
    const Estimate rate = adam.rate;
    const Estimate first = bias_correction(adam, adam.beta1);
    const Estimate second = square_root(bias_correction(adam, adam.beta2));
    gradient = gradient * (Estimate(adam.maximize ? -1 : 1) / adam.gradient_scale);
    if (adam.kind == Adam::Kind::adam) gradient = gradient + adam.decay * parameter;
    if (adam.kind == Adam::Kind::adamw) parameter = parameter - rate * adam.decay * parameter;
    mean = adam.beta1 * mean + (Estimate(1) - adam.beta1) * gradient;
    square = adam.beta2 * square + (Estimate(1) - adam.beta2) * gradient * gradient;
    if (std::isnan(square.value) || square.value > most_square.value)
        most_square.value = square.value;
    most_square.error = square.error;
    const Estimate root = square_root(adam.amsgrad ? most_square : square);
    if (adam.kind != Adam::Kind::transformers) {
        parameter = parameter - rate / first * (mean / (root * (1 / second) + adam.epsilon));
        return state;
    }
    const Estimate size = adam.step_size >= 0 ? adam.step_size : rate * second / first;
    parameter = parameter - size * (mean / (root + adam.epsilon));
    parameter = parameter - rate * adam.decay * parameter;
    return state;
}

}  // namespace

Expected concatenate(std::span<const HostTensor> inputs, std::size_t axis) {
    Lengths lengths = with_length(inputs.front().lengths(), axis, 0);
    for (const HostTensor& x : inputs) lengths[axis] += x.lengths()[axis];
    const Axis joined(lengths, axis);
    HostTensor y = filled(packed(type_of(inputs.front()), lengths), 0);
    std::size_t start = 0;
    for (const HostTensor& x : inputs) {
        const Axis own(x.lengths(), axis);
        for_each_index(x.values.size(), [&](std::size_t index) {
            y.values[joined.index_of(own.line_of(index), start + own.position_of(index))] =
                x.values[index];
        });
        start += own.length();
    }
    return exactly(std::move(y));
}

Expected glu_forward(const HostTensor& x, std::size_t axis) {
    const Lengths lengths = with_length(x.lengths(), axis, x.lengths()[axis] / 2);
    const Axis whole(x.lengths(), axis);
    const Axis half(lengths, axis);
    return tabulate(type_of(x), lengths, [&](std::size_t index) {
        const std::size_t line = half.line_of(index);
        const std::size_t position = half.position_of(index);
        return x.values[whole.index_of(line, position)] *
               logistic(x.values[whole.index_of(line, position + half.length())]);
    });
}

Expected glu_backward(const HostTensor& x, const HostTensor& dy, std::size_t axis) {
    const Axis whole(x.lengths(), axis);
    const Axis half(dy.lengths(), axis);
    return tabulate(type_of(x), x.lengths(), [&](std::size_t index) {
        const std::size_t line = whole.line_of(index);
        const std::size_t position = whole.position_of(index) % half.length();
        const double gradient = dy.values[half.index_of(line, position)];
        const double value = x.values[whole.index_of(line, position)];
        const double gate = x.values[whole.index_of(line, position + half.length())];
        if (whole.position_of(index) < half.length()) return gradient * logistic(gate);
        return logistic(gate) * logistic(-gate) * value * gradient;
    });
}

Expected rope_forward(const HostTensor& x, const HostTensor& cos, const HostTensor& sin,
                      miopenDataType_t type) {
    return tabulate(type, x.lengths(), [&](std::size_t index) {
        const std::size_t own = index % cos.values.size();
        const Estimate turned = index % 2 == 0 ? -x.values[index + 1] : x.values[index - 1];
        return Estimate(x.values[index]) * cos.values[own] + turned * sin.values[own];
    });
}

Expected rope_backward(const HostTensor& dy, const HostTensor& cos, const HostTensor& sin,
                       miopenDataType_t type) {
    return tabulate(type, dy.lengths(), [&](std::size_t index) {
        const std::size_t own = index % cos.values.size();
        const Estimate turned = index % 2 == 0 ? dy.values[index + 1] : -dy.values[index - 1];
        return Estimate(dy.values[index]) * cos.values[own] + turned * sin.values[own ^ 1U];
    });
}

Reduced kth_value(const HostTensor& x, std::size_t k, std::size_t axis) {
    return select_along(x, axis, miopenInt64, [&](const std::vector<double>& values) {
        std::vector<std::size_t> order(values.size());
        std::iota(order.begin(), order.end(), 0);
        std::ranges::stable_sort(order, sorts_before, [&](std::size_t at) { return values[at]; });
        return order[k - 1];
    });
}

Expected calculate_along(miopenReduceCalculationOp_t operation, HostTensor x, std::size_t axis,
                         bool skips_nan, miopenDataType_t type) {
    const bool adds = operation == MIOPEN_REDUCE_CALCULATION_SUM;
    for (double& value : x.values) {
        if (skips_nan && std::isnan(value)) value = adds ? 0 : 1;
    }
    Expected y = reduce(adds ? MIOPEN_REDUCE_TENSOR_ADD : MIOPEN_REDUCE_TENSOR_MUL, x,
                        packed(type, with_length(x.lengths(), axis, 1)))
                     .values;
    y.tensor.description = packed(type, without_axis(x.lengths(), axis));
    return y;
}

Reduced extreme_along(miopenReduceExtremeOp_t operation, const HostTensor& x, std::size_t axis) {
    const bool is_least =
        operation == MIOPEN_REDUCE_EXTREME_ARGMIN || operation == MIOPEN_REDUCE_EXTREME_MIN;
    return select_along(x, axis, miopenInt32, [&](const std::vector<double>& values) {
        // No comparison with a NaN holds, so a first one stays and a later one never comes.
        std::size_t best = 0;
        for (std::size_t position = 1; position < values.size(); ++position) {
            if (is_least ? values[position] < values[best] : values[position] > values[best])
                best = position;
        }
        return best;
    });
}

PreluGradients prelu_backward(const HostTensor& x, const HostTensor& weight, const HostTensor& dy) {
    const Axis channels(x.lengths(), std::min<std::size_t>(x.lengths().size() - 1, 1));
    const auto weight_of = [&](std::size_t index) {
        return channels.position_of(index) % weight.values.size();
    };
    std::vector<LongSum> sums(weight.values.size());
    for (std::size_t index = 0; index < x.values.size(); ++index) {
        const double value = x.values[index];
        sums[weight_of(index)].add(value > 0 ? 0 : Estimate(value) * dy.values[index]);
    }
    const auto input_gradient = [&](std::size_t index) {
        const Estimate gradient = dy.values[index];
        return x.values[index] > 0 ? gradient : gradient * weight.values[weight_of(index)];
    };
    return {
        tabulate(type_of(x), x.lengths(), input_gradient),
        tabulate(type_of(x), weight.lengths(), [&](std::size_t at) { return sums[at].total(); })};
}

IndexingGradient getitem_backward(const Indexing& indexing, const HostTensor& dy,
                                  std::span<const HostTensor> indices, const HostTensor& dx,
                                  HostTensor error) {
    for (std::size_t number = 0; number < indices.size(); ++number) {
        const auto length = static_cast<double>(dx.lengths()[indexing.dims[number]]);
        for (const double index : indices[number].values) {
            if (index < -length || index >= length) error.values[number] = -1;
        }
    }
    std::vector<LongSum> sums(dx.values.size());
    for (std::size_t index = 0; index < sums.size(); ++index) sums[index].add(dx.values[index]);
    for (std::size_t index = 0; index < dy.values.size(); ++index) {
        const Lengths source = coordinates_of(index, dy.lengths());
        if (const auto destination = destination_of(indexing, source, indices, dx.lengths()))
            sums[*destination].add(dy.values[index]);
    }
    return {tabulate(type_of(dx), dx.lengths(), [&](std::size_t at) { return sums[at].total(); }),
            exactly(std::move(error))};
}

Expected soft_margin_loss(const HostTensor& x, const HostTensor& target,
                          miopenLossReductionMode_t reduction) {
    return reduce_terms(type_of(x), x.lengths(), reduction, [&](std::size_t index) {
        return softplus(-Estimate(x.values[index]) * target.values[index]);
    });
}

Expected soft_margin_gradient(const HostTensor& x, const HostTensor& target, const HostTensor& dy,
                              miopenLossReductionMode_t reduction) {
    const auto count = static_cast<double>(x.values.size());
    const Estimate factor = Estimate(1) / (reduction == MIOPEN_LOSS_REDUCTION_MEAN ? count : 1);
    return tabulate(type_of(x), x.lengths(), [&](std::size_t index) {
        const Estimate sign = -target.values[index];
        return sign * logistic(sign * x.values[index]) * dy.values[index % dy.values.size()] *
               factor;
    });
}

Expected multi_margin_loss(const MultiMargin& loss, const HostTensor& x, const HostTensor& target,
                           const HostTensor& weight) {
    const std::size_t classes = weight.values.size();
    return reduce_terms(type_of(x), target.lengths(), loss.reduction, [&](std::size_t sample) {
        const double wanted = target.values[sample];
        if (wanted < 0 || wanted >= static_cast<double>(classes)) return Estimate(NAN);
        const auto own = static_cast<std::size_t>(wanted);
        const double* scores = &x.values[sample * classes];
        LongSum sum;
        for (std::size_t other = 0; other < classes; ++other) {
            if (other == own) continue;
            const Estimate hinge =
                positive_part(Estimate(scores[other]) - scores[own] + loss.margin);
            sum.add(loss.power == 1 ? hinge : hinge * hinge);
        }
        return sum.total() * (Estimate(1) / static_cast<double>(classes) * weight.values[own]);
    });
}

AdamState<Expected> adam_step(const Adam& adam, const AdamState<HostTensor>& state,
                              const HostTensor& gradient) {
    const auto next = [&](const HostTensor& old, Estimate AdamState<Estimate>::* member) {
        return tabulate(type_of(old), old.lengths(), [&](std::size_t index) {
            const AdamState<Estimate> own{state.parameter.values[index], state.mean.values[index],
                                          state.square.values[index],
                                          adam.amsgrad ? state.most_square.values[index] : 0};
            return advance(adam, own, gradient.values[index]).*member;
        });
    };
    using Each = AdamState<Estimate>;
    return {next(state.parameter, &Each::parameter), next(state.mean, &Each::mean),
            next(state.square, &Each::square),
            adam.amsgrad ? next(state.most_square, &Each::most_square) : Expected{}};
}

}  // namespace tandem::reference

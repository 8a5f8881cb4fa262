#include "reference/rnn.hpp"

#include <cmath>
#include <mutex>
#include <utility>
#include <valarray>

#include "reference/dropout.hpp"
#include "reference/number_format.hpp"
#include "reference/rows.hpp"
#include "reference/traversal.hpp"

namespace tandem::reference {
namespace {

using Vector = std::valarray<double>;
using Sequence = std::vector<Vector>;

/** One side of the gates of one layer and direction. Without columns, it repeats its input. */
struct Affine {
    Vector apply(const double* weights, const Vector& input) const {
        Vector sums(rows);
        for (std::size_t row = 0; row < rows; ++row) {
            double sum = columns == 0 ? input[row % input.size()] : 0;
            for (std::size_t column = 0; column < columns; ++column)
                sum += weights[matrix + row * columns + column] * input[column];
            sums[row] = sum + (bias > 0 ? weights[bias + row] : 0);
        }
        return sums;
    }

    void differentiate(const double* weights, const Vector& input, const Vector& gradient,
                       double* dw, Vector& by_input) const {
        for (std::size_t row = 0; row < rows; ++row) {
            if (columns == 0) by_input[row % input.size()] += gradient[row];
            for (std::size_t column = 0; column < columns; ++column) {
                by_input[column] += weights[matrix + row * columns + column] * gradient[row];
                dw[matrix + row * columns + column] += input[column] * gradient[row];
            }
            if (bias > 0) dw[bias + row] += gradient[row];
        }
    }

    std::size_t rows = 0;
    std::size_t columns = 0;
    std::size_t matrix = 0;
    std::size_t bias = 0; /**< 0 if there is none. */
};

/** By layer, then input and recurrent, then direction: the order of the weights. */
std::vector<Affine> affines_of(const Rnn& rnn, std::size_t& count) {
    std::vector<Affine> affines;
    for (int layer = 0; layer < rnn.layers; ++layer) {
        const int width = layer > 0         ? rnn.directions * rnn.units
                          : rnn.skips_input ? 0
                                            : rnn.input_width;
        for (const std::size_t columns : {width, rnn.units}) {
            for (int direction = 0; direction < rnn.directions; ++direction) {
                affines.push_back(
                    {static_cast<std::size_t>(rnn.gates() * rnn.units), columns, count});
                count += affines.back().rows * columns;
            }
        }
    }
    for (Affine& affine : affines) {
        if (rnn.has_biases) affine.bias = std::exchange(count, count + affine.rows);
    }
    return affines;
}

Vector logistic(const Vector& values) {
    return 1.0 / (1.0 + std::exp(-values));
}

struct State {
    Vector hidden;
    Vector cell;
};

/** One step of one direction, with what its gradient needs. */
class Cell {
public:
    Cell(miopenRNNMode_t mode, State earlier, const Vector& input, const Vector& recurrent)
        : before(std::move(earlier)), after(before), mode_(mode), recurrent_(recurrent) {
        const Vector sums = input + recurrent;
        gates_ = logistic(sums);
        if (mode == miopenLSTM) {
            candidate_ = std::tanh(part(sums, 3));
            after.cell = gate(1) * before.cell + gate(0) * candidate_;
            after.hidden = gate(2) * std::tanh(after.cell);
        } else if (mode == miopenGRU) {
            candidate_ = std::tanh(part(input, 2) + gate(1) * part(recurrent, 2));
            after.hidden = (1.0 - gate(0)) * candidate_ + gate(0) * before.hidden;
        } else if (mode == miopenRNNTANH) {
            after.hidden = std::tanh(sums);
        } else {
            after.hidden = sums.apply([](double sum) { return std::max(sum, 0.0); });
            sides_ = sums;
            magnitude_ = Vector(std::abs(input) + std::abs(recurrent)).max();
        }
    }

    /** A ReLU whose sum is too near 0 to tell takes the side of the observed output. */
    void follow(const Vector& observed, double relative_error) {
        for (std::size_t unit = 0; unit < sides_.size(); ++unit) {
            if (std::abs(sides_[unit]) <= relative_error * magnitude_)
                sides_[unit] = observed[unit];
        }
    }

    /** Turns the gradient of `after` into that of `before`, and gives those of the two sums. */
    std::pair<Vector, Vector> differentiate(State& gradient) const {
        const Vector by_hidden = std::exchange(gradient.hidden, Vector(after.hidden.size()));
        Vector input = gates_ * (1.0 - gates_);
        if (mode_ == miopenLSTM) {
            const Vector squashed = std::tanh(after.cell);
            gradient.cell += by_hidden * gate(2) * (1.0 - squashed * squashed);
            input[slice(0)] *= gradient.cell * candidate_;
            input[slice(1)] *= gradient.cell * before.cell;
            input[slice(2)] *= by_hidden * squashed;
            input[slice(3)] = gradient.cell * gate(0) * (1.0 - candidate_ * candidate_);
            gradient.cell *= gate(1);
        } else if (mode_ == miopenGRU) {
            input[slice(2)] = by_hidden * (1.0 - gate(0)) * (1.0 - candidate_ * candidate_);
            input[slice(0)] *= by_hidden * (before.hidden - candidate_);
            input[slice(1)] *= part(input, 2) * part(recurrent_, 2);
            gradient.hidden = by_hidden * gate(0);
        } else if (mode_ == miopenRNNTANH) {
            input = by_hidden * (1.0 - after.hidden * after.hidden);
        } else {
            input = by_hidden;
            input[!(sides_ > 0.0)] = 0;
        }
        Vector recurrent = input;
        if (mode_ == miopenGRU) recurrent[slice(2)] *= gate(1);
        return {input, recurrent};
    }

    State before;
    State after;

private:
    std::slice slice(std::size_t gate) const {
        return {gate * before.hidden.size(), before.hidden.size(), 1};
    }
    Vector part(const Vector& all, std::size_t gate) const { return all[slice(gate)]; }
    Vector gate(std::size_t index) const { return part(gates_, index); }

    miopenRNNMode_t mode_;
    Vector recurrent_;
    Vector gates_;
    Vector candidate_;
    Vector sides_;         /**< Positive where a ReLU passes its gradient on. */
    double magnitude_ = 0; /**< Of the terms of its sums. */
};

/** The passes over one sequence. */
class Sample {
public:
    Sample(const Rnn& rnn, const HostTensor& weights, const HostTensor& masks, std::size_t index,
           std::size_t length)
        : rnn_(rnn),
          weights_(weights.values.data()),
          masks_(masks),
          index_(index),
          length_(length) {
        std::size_t count = 0;
        affines_ = affines_of(rnn, count);
    }

    void forward(const RnnInputs& inputs, RnnOutputs& outputs) {
        Sequence data = read_sequence(inputs.sequences);
        for (int layer = 0; layer < rnn_.layers; ++layer) {
            const Sequence& input = inputs_.emplace_back(
                std::exchange(data, Sequence(length_, Vector(rnn_.directions * rnn_.units))));
            for (int direction = 0; direction < rnn_.directions; ++direction) {
                State state = read_state(inputs, layer, direction);
                for (std::size_t done = 0; done < length_; ++done) {
                    const std::size_t step = direction == 0 ? done : length_ - 1 - done;
                    state =
                        cells_
                            .emplace_back(rnn_.cell, state,
                                          affine(layer, 0, direction).apply(weights_, input[step]),
                                          affine(layer, 1, direction).apply(weights_, state.hidden))
                            .after;
                    data[step][half(direction)] = state.hidden;
                }
                write_state(state, layer, direction, outputs);
            }
            drop_out(layer, data);
        }
        write_sequence(data, outputs.sequences.tensor);
    }

    /** Comes between the two passes. */
    void follow(std::span<const HostTensor> observed, double relative_error) {
        auto cell = cells_.begin();
        for (const HostTensor& layer : observed) {
            for (int direction = 0; direction < rnn_.directions; ++direction) {
                for (std::size_t done = 0; done < length_; ++done, ++cell) {
                    const std::size_t step = direction == 0 ? done : length_ - 1 - done;
                    cell->follow(read(layer, step)[half(direction)], relative_error);
                }
            }
        }
    }

    void backward(const RnnInputs& gradients, RnnOutputs& outputs, double* dw) {
        Sequence data = read_sequence(gradients.sequences);
        for (int layer = rnn_.layers - 1; layer >= 0; --layer) {
            drop_out(layer, data);
            const Vector zeros(layer == 0 ? rnn_.input_width : rnn_.directions * rnn_.units);
            const Sequence by_output = std::exchange(data, Sequence(length_, zeros));
            for (int direction = rnn_.directions - 1; direction >= 0; --direction) {
                State gradient = read_state(gradients, layer, direction);
                for (std::size_t done = 0; done < length_; ++done, cells_.pop_back()) {
                    const std::size_t step = direction == 1 ? done : length_ - 1 - done;
                    gradient.hidden += by_output[step][half(direction)];
                    const auto [input, recurrent] = cells_.back().differentiate(gradient);
                    affine(layer, 0, direction)
                        .differentiate(weights_, inputs_[layer][step], input, dw, data[step]);
                    affine(layer, 1, direction)
                        .differentiate(weights_, cells_.back().before.hidden, recurrent, dw,
                                       gradient.hidden);
                }
                write_state(gradient, layer, direction, outputs);
            }
        }
        write_sequence(data, outputs.sequences.tensor);
    }

private:
    const Affine& affine(int layer, int side, int direction) const {
        return affines_[(2 * layer + side) * rnn_.directions + direction];
    }

    std::slice half(std::size_t direction) const {
        return {direction * rnn_.units, static_cast<std::size_t>(rnn_.units), 1};
    }

    /** Every tensor here has the axes something, sample and element. */
    Vector read(const HostTensor& tensor, std::size_t outer) const {
        const std::size_t width = tensor.lengths()[2];
        return {&tensor.values[(outer * tensor.lengths()[1] + index_) * width], width};
    }

    void write(const Vector& values, std::size_t outer, HostTensor& tensor) const {
        std::ranges::copy(values,
                          &tensor.values[(outer * tensor.lengths()[1] + index_) * values.size()]);
    }

    Sequence read_sequence(const HostTensor& tensor) const {
        Sequence data;
        for (std::size_t step = 0; step < length_; ++step) data.push_back(read(tensor, step));
        return data;
    }

    void write_sequence(const Sequence& data, HostTensor& tensor) const {
        for (std::size_t step = 0; step < length_; ++step) write(data[step], step, tensor);
    }

    State read_state(const RnnInputs& inputs, int layer, int direction) const {
        const int outer = layer * rnn_.directions + direction;
        return {read(inputs.hidden, outer), read(inputs.cell, outer)};
    }

    void write_state(const State& state, int layer, int direction, RnnOutputs& outputs) const {
        write(state.hidden, layer * rnn_.directions + direction, outputs.hidden.tensor);
        write(state.cell, layer * rnn_.directions + direction, outputs.cell.tensor);
    }

    void drop_out(int layer, Sequence& data) const {
        if (layer + 1 == rnn_.layers) return;
        const std::size_t steps = masks_.lengths()[0] / rnn_.layers;
        const double gain = rnn_.dropout < 1 ? 1 / (1.0 - rnn_.dropout) : 0;
        for (std::size_t step = 0; step < length_; ++step) {
            data[step] *= gain;
            data[step][read(masks_, layer * steps + step) == 0.0] = 0;
        }
    }

    const Rnn& rnn_;
    const double* weights_;
    const HostTensor& masks_;
    std::size_t index_;
    std::size_t length_;
    std::vector<Affine> affines_;
    std::vector<Sequence> inputs_;
    std::vector<Cell> cells_;
};

/** A bound for the worst case would grow at every step by the sum of a row's weights, and soon pass
 * anything. This one takes the roundings as independent, in a network that does not amplify: each
 * step stores a few values as large as the result's largest, after one long sum. */
double relative_error_of(const Rnn& rnn, miopenDataType_t type, std::int64_t steps) {
    const int terms = std::max(rnn.input_width, rnn.directions * rnn.gates() * rnn.units);
    const double of_a_step =
        2 * unit_roundoff(type) + arithmetic_roundoff(type) * (summing_roundoffs(terms) + 8);
    return of_a_step * std::sqrt(rnn.layers * (steps + 1));
}

void bound(Expected& result, double relative_error) {
    double largest = 0;
    for (const double value : result.tensor.values) {
        if (std::isfinite(value)) largest = std::max(largest, std::abs(value));
    }
    std::ranges::fill(result.error, largest * relative_error);
}

RnnOutputs outputs_like(const Description& sequences, const HostTensor& state) {
    return {exactly(filled(sequences, 0)), exactly(state), exactly(state)};
}

}  // namespace

std::int64_t Rnn::weight_count() const {
    std::size_t count = 0;
    affines_of(*this, count);
    return static_cast<std::int64_t>(count);
}

RnnResult run_rnn(const Rnn& rnn, const std::vector<int>& lengths, const HostTensor& weights,
                  const RnnInputs& inputs, const RnnInputs* gradients,
                  std::span<const HostTensor> observed) {
    const Description& x = inputs.sequences.description;
    const Description y = packed(x.type, {x.lengths[0], x.lengths[1], rnn.directions * rnn.units});
    const HostTensor masks = dropout_mask({rnn.layers * y.lengths[0], y.lengths[1], y.lengths[2]},
                                          rnn.dropout, rnn.seed);
    RnnResult result{outputs_like(y, inputs.hidden), outputs_like(x, inputs.hidden),
                     exactly(filled(weights.description, 0))};
    const double relative_error = relative_error_of(rnn, x.type, x.lengths[0]);
    std::mutex summing;
    for_each_task(lengths.size(), [&](std::size_t index) {
        Sample sample(rnn, weights, masks, index, lengths[index]);
        sample.forward(inputs, result.forward);
        if (gradients == nullptr) return;
        sample.follow(observed, relative_error);
        std::vector<double> dw(weights.values.size());
        sample.backward(*gradients, result.backward, dw.data());
        const std::scoped_lock lock(summing);
        for (std::size_t place = 0; place < dw.size(); ++place)
            result.dw.tensor.values[place] += dw[place];
    });
    for (RnnOutputs* outputs : {&result.forward, &result.backward}) {
        for (Expected* output : {&outputs->sequences, &outputs->hidden, &outputs->cell})
            bound(*output, relative_error);
    }
    bound(result.dw, relative_error);
    return result;
}

HostTensor first_layers(const Rnn& rnn, const HostTensor& weights, int layers) {
    std::size_t count = 0;
    const std::vector<Affine> affines = affines_of(rnn, count);
    const std::span kept(affines.data(), std::size_t{2} * layers * rnn.directions);
    const Affine& last = kept.back();
    const double* all = weights.values.data();
    std::vector<double> values(all, all + last.matrix + last.rows * last.columns);
    if (rnn.has_biases)
        values.insert(values.end(), all + kept.front().bias, all + last.bias + last.rows);
    return {packed(weights.description.type, {std::ssize(values)}), values};
}

Expected in_layout(const Expected& sequences, const std::vector<int>& lengths,
                   miopenRNNBaseLayout_t layout, double padding) {
    const std::int64_t steps = sequences.tensor.lengths()[0];
    const std::int64_t batch = sequences.tensor.lengths()[1];
    const std::int64_t width = sequences.tensor.lengths()[2];
    const bool by_sample = layout == miopenRNNDataBatchMajorPadded;
    Expected matrix;
    for (std::int64_t row = 0; row < steps * batch; ++row) {
        const std::int64_t step = by_sample ? row % steps : row / batch;
        const std::int64_t sample = by_sample ? row / steps : row % batch;
        const bool exists = step < lengths[sample];
        if (!exists && layout == miopenRNNDataSeqMajorNotPadded) continue;
        for (std::int64_t column = 0; column < width; ++column) {
            const std::int64_t index = (step * batch + sample) * width + column;
            matrix.tensor.values.push_back(exists ? sequences.tensor.values[index] : padding);
            matrix.error.push_back(exists ? sequences.error[index] : 0);
        }
    }
    matrix.tensor.description =
        packed(sequences.tensor.description.type, {std::ssize(matrix.error) / width, width});
    return matrix;
}

}  // namespace tandem::reference

// The arrays of a pass, seen as the matrices of its products.
#pragma once

#include "core/ops/rnn/problem.hpp"
#include "core/ops/rnn/product.hpp"

namespace tandem::rnn {

class Matrices {
protected:
    explicit Matrices(const Problem& problem)
        : problem_(problem),
          network_(problem.network),
          memory_(problem.memory()),
          plane_(problem.batch * network_.units) {}

    [[nodiscard]] int step_at(int done, bool descends) const {
        return descends ? problem_.steps - 1 - done : done;
    }

    [[nodiscard]] Matrix input_of(int layer) const {
        return {slot::reserve, memory_.layers[layer].input, problem_.rows(), network_.width(layer)};
    }

    [[nodiscard]] Matrix output_of(int layer) const {
        return {slot::reserve, memory_.layers[layer].output, problem_.rows(), network_.width(1)};
    }

    [[nodiscard]] Matrix flow_into(int layer) const {
        return {slot::workspace, memory_.flow, problem_.rows(), network_.width(layer)};
    }

    [[nodiscard]] Matrix all_gates(Slot buffer, int64_t origin) const {
        return {buffer, origin, problem_.rows(), network_.directions * network_.gate_units()};
    }

    [[nodiscard]] Matrix input_weights(int layer) const {
        return {slot::weights, network_.matrix_offset(layer, Side::input),
                network_.directions * network_.gate_units(), network_.width(layer)};
    }

    [[nodiscard]] Matrix recurrent_weights(int layer, int direction) const {
        return {slot::weights, network_.matrix_offset(layer, Side::recurrent, direction),
                network_.gate_units(), network_.units};
    }

    [[nodiscard]] Matrix products(int direction, int64_t columns) const {
        return {slot::workspace, memory_.products + direction * columns * problem_.batch,
                problem_.batch, columns};
    }

    /// The states that `steps` steps from `first` start with. In reverse they lie one place later.
    [[nodiscard]] Matrix earlier_states(int layer, int direction, int first, int steps) const {
        const int64_t place = int64_t{direction} * (problem_.steps + 2) + first;
        return {slot::reserve, memory_.layers[layer].hidden + place * plane_,
                int64_t{steps} * problem_.batch, network_.units};
    }

    [[nodiscard]] Matrix recurrent_gradients(int layer, int direction, int first, int steps) const {
        const int64_t place = int64_t{first} * problem_.batch * network_.directions + direction;
        return {slot::workspace,
                memory_.layers[layer].recurrent_gradients + place * network_.gate_units(),
                int64_t{steps} * problem_.batch, network_.gate_units(),
                network_.directions * network_.gate_units()};
    }

    const Problem& problem_;
    const Network& network_;
    Memory memory_;
    int64_t plane_;  ///< The elements of one state of one direction.
};

}  // namespace tandem::rnn

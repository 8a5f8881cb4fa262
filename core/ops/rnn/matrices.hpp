// The arrays of a pass, seen as the matrices of its products.
#pragma once

#include "core/ops/common/variants.hpp"
#include "core/ops/rnn/problem.hpp"

namespace tandem::rnn {

/// Row-major, some elements into a buffer.
struct Matrix {
    Slot slot;
    int64_t origin;
    int64_t rows;
    int64_t columns;
    int64_t row_stride = columns;

    [[nodiscard]] streaming::Located located(DataType type) const {
        return {{slot, 1, origin * size_of(type)},
                {type, {rows, columns}, {rows > 1 ? row_stride : 0, columns > 1 ? 1 : 0}}};
    }
};

class Matrices {
protected:
    explicit Matrices(const Problem& problem)
        : problem_(problem), network_(problem.network), memory_(problem.memory()) {}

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

    /// The state that each row starts with.
    [[nodiscard]] Matrix earlier_states(int layer, int direction) const {
        const int64_t first = direction * (problem_.rows() + problem_.batch);
        return {slot::reserve, memory_.layers[layer].hidden + first * network_.units,
                problem_.rows(), network_.units};
    }

    [[nodiscard]] Matrix recurrent_gradients(int layer, int direction) const {
        return {slot::workspace,
                memory_.layers[layer].recurrent_gradients + direction * network_.gate_units(),
                problem_.rows(), network_.gate_units(),
                network_.directions * network_.gate_units()};
    }

    /// The rows of `all` that the step after `done` others multiplies.
    [[nodiscard]] Matrix step_operand(Matrix all, int direction, int done) const {
        if (problem_.is_ragged) return by_rank(memory_.staged, direction, done, all.columns);
        const int step = direction == 0 ? done : problem_.steps - 1 - done;
        all.rows = problem_.batch;
        all.origin += step * all.rows * all.row_stride;
        return all;
    }

    [[nodiscard]] Matrix step_product(int direction, int done, int64_t columns) const {
        return by_rank(memory_.products, direction, done, columns);
    }

    const Problem& problem_;
    const Network& network_;
    Memory memory_;

private:
    [[nodiscard]] Matrix by_rank(int64_t origin, int direction, int done, int64_t columns) const {
        return {slot::workspace, origin + direction * columns * problem_.batch,
                problem_.schedule.running(done), columns};
    }
};

}  // namespace tandem::rnn

// One pass of a recurrent network. Of the lengths of its sequences, only their schedule is part of
// the problem.
#pragma once

#include "core/ops/rnn/network.hpp"
#include "core/solver/solver.hpp"

namespace tandem::rnn {

enum class Pass { inference, training, backward_data, backward_weights };

/// Data flows from `in` to `out`: backward that is from dy, dhy and dcy to dx, dhx and dcx. For
/// inference the reserve space is the workspace, and for the weight gradient the weights are dw.
namespace slot {
enum : Slot {
    in,
    out,
    hidden_in,
    cell_in,
    hidden_out,
    cell_out,
    weights,
    workspace,
    reserve,
    generator
};
}

/// Where a pass keeps its arrays, in elements of each one's type. kernels_cl/portable/rnn.h has
/// their shapes.
struct Memory {
    struct Layer {
        // In the reserve space:
        int64_t input, gates, hidden, memory, output, mask;
        // In the workspace:
        int64_t gate_gradients, recurrent_gradients;
    };

    std::vector<Layer> layers;
    int64_t gemm_output = 0;
    int64_t staged = 0;
    int64_t carried = 0;
    int64_t flow = 0;  ///< The gradient of a layer's output, and then of its input.
    int64_t workspace_bytes = 0;
    int64_t reserve_bytes = 0;
};

/// The solvers have the ids 1000 to 1099.
std::span<const Solver* const> solvers();

struct Problem : SolvedBy<solvers> {
    /// The problem has no states and no dropout until those fields are set, and must not outlive x.
    Problem(const Network& of_network, Pass of_pass, const Sequences& x, const Sequences& y);

    void describe(Key& key) const override;
    [[nodiscard]] std::vector<Operand> operands() const override;
    [[nodiscard]] std::string driver_command() const override;
    [[nodiscard]] std::vector<Size> sizes() const override;
    [[nodiscard]] std::unique_ptr<tandem::Problem> resized(const Extents& lengths) const override;
    [[nodiscard]] double multiplications() const override;
    /// A search would run a ragged batch on a random table, and would advance a dropout's
    /// generator.
    [[nodiscard]] bool is_deterministic() const override { return is_ragged || dropout > 0; }

    [[nodiscard]] bool is_forward() const { return pass <= Pass::training; }
    [[nodiscard]] int64_t rows() const { return schedule.rows(); }
    [[nodiscard]] Tensor state() const;
    [[nodiscard]] bool has_state(Slot state) const { return has_states[state - slot::hidden_in]; }
    [[nodiscard]] Memory memory() const;

    Network network;
    Pass pass;
    int steps;
    int batch;
    bool is_ragged;
    Schedule schedule;
    miopenRNNBaseLayout_t x_layout;
    miopenRNNBaseLayout_t y_layout;
    std::array<bool, 4> has_states{};  ///< In the order of their slots.
    float dropout = 0;
    bool dropout_advances = false;

private:
    // Only operands() reads these, which follow from the lengths.
    int64_t x_vectors_;
    int64_t y_vectors_;
    std::span<const int> lengths_;  ///< Only a sample reads them.
};

}  // namespace tandem::rnn

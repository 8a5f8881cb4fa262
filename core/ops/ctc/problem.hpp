// The CTC loss. Labels differ from call to call, so they are no part of the problem: they reach the
// kernels as a table at the start of the workspace.
#pragma once

#include "core/solver/solver.hpp"

namespace tandem::ctc {

namespace slot {
enum : Slot { input, losses, gradients, workspace };
}

struct Descriptor {
    DataType type = miopenFloat;
    int blank = 0;
    bool takes_logits = true;
};

/// The caller's three lists.
struct Labels {
    std::vector<int> labels;
    std::vector<int> label_lengths;
    std::vector<int> input_lengths;
};

/// Fails unless the tensor has the axes time, batch and class.
void require_axes(const Tensor& probabilities);

/// The solvers have the ids 900 to 999.
std::span<const Solver* const> solvers();

struct Problem final : SolvedBy<solvers> {
    /// Fails with `refusal` if some sample has no alignment.
    Problem(const Descriptor& descriptor, const Tensor& probabilities,
            const std::optional<Tensor>& wanted_gradients, const Labels& labels,
            miopenStatus_t refusal);

    void describe(Key& key) const override;
    [[nodiscard]] std::vector<Operand> operands() const override;
    [[nodiscard]] bool may_overwrite(Slot /*input*/) const override { return false; }
    [[nodiscard]] std::string driver_command() const override;
    /// A search would run the kernels on a random table.
    [[nodiscard]] bool is_deterministic() const override { return true; }

    [[nodiscard]] int64_t workspace_bytes() const;
    [[nodiscard]] std::vector<std::byte> table(const Labels& labels) const;

    Descriptor ctc;
    Tensor input;
    std::optional<Tensor> gradients;
    int most_states = 1;  ///< Rounded up, so that batches of similar labels share a plan.
    int longest_labels = 0;
};

}  // namespace tandem::ctc

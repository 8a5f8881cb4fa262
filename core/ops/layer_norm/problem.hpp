// The layer, group and T5 norms as one problem: rows of x are normalised by their own statistics,
// and scaled by parameters that broadcast along some axes.
#pragma once

#include "core/solver/solver.hpp"

namespace tandem::layer_norm {

/// The output is y or dx, and the second input is what is added to x, or dy.
namespace slot {
enum : Slot { x, output, second, weight, bias, mean, rstd, weight_gradient, bias_gradient };
}

enum class Kind { layer, group, t5 };

/// The tensors as the caller gave them. Those that are not read or written are absent.
struct Tensors {
    using Optional = std::optional<Tensor>;

    Tensor x;
    Tensor output;
    Optional second;
    Optional weight;
    Optional bias;
    Optional mean;
    Optional rstd;
    Optional weight_gradient;
    Optional bias_gradient;
};

/// The solvers have the ids 800 to 899.
std::span<const Solver* const> solvers();

struct Problem final : SolvedBy<solvers> {
    /// `split` is the first normalised axis, or for a group norm the number of groups.
    Problem(Kind of_kind, bool backward, int64_t split_at, const Tensors& given);

    void describe(Key& key) const override;
    [[nodiscard]] std::vector<Operand> operands() const override;
    [[nodiscard]] bool may_overwrite(Slot input) const override {
        return input == slot::x || input == slot::second;
    }
    [[nodiscard]] std::string driver_command() const override;
    [[nodiscard]] std::unique_ptr<tandem::Problem> resized(const Extents& lengths) const override;

    /// Data with the channels of a group norm cut into groups and their members.
    [[nodiscard]] Tensor grouped(const Tensor& data) const;
    /// Lengths that broadcast to grouped data.
    [[nodiscard]] Extents statistic_lengths() const;
    [[nodiscard]] Extents parameter_lengths() const;

    Kind kind;
    bool is_backward;
    int64_t split;
    Tensors tensors;
};

}  // namespace tandem::layer_norm

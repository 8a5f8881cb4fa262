// Local response normalisation, or its gradient.
#pragma once

#include <miopen/lrn.h>

#include "core/ops/common/variants.hpp"

namespace tandem::lrn {

/// The output is y, or backward dx.
namespace slot {
enum : Slot { output, x, y, dy, scales };
}

struct Descriptor {
    miopenLRNMode_t mode = miopenLRNWithinChannel;
    unsigned window = 0;  ///< 0 until the descriptor is set.
    double alpha = 0;
    double beta = 0;
    double offset = 0;
};

struct Gradients {
    Tensor dy;
    Tensor dx;
};

/// The solvers have the ids 600 to 699.
std::span<const Solver* const> solvers();

struct Problem final : SolvedBy<solvers> {
    /// With gradients, the problem is the backward pass.
    Problem(const Descriptor& descriptor, const Tensor& input, const Tensor& output, bool keeps,
            const std::optional<Gradients>& of_backward = {});

    void describe(Key& key) const override;
    [[nodiscard]] std::vector<Operand> operands() const override;
    [[nodiscard]] bool may_overwrite(Slot input) const override {
        return gradients && input == slot::x;
    }
    [[nodiscard]] std::string driver_command() const override;

    /// Gives a call the descriptor's constants.
    [[nodiscard]] Call with_scalars(Call call) const;

    Descriptor lrn;
    Tensor x;
    Tensor y;
    bool keeps_scales;
    std::optional<Gradients> gradients;
};

}  // namespace tandem::lrn

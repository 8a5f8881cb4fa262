// Forward pooling over two or three spatial axes.
#pragma once

#include "core/ops/pooling/descriptor.hpp"
#include "core/solver/solver.hpp"

namespace tandem::pooling {

namespace slot {
enum : Slot { x, y, indices };
}

/// They have the ids 300 to 399.
std::span<const Solver* const> solvers();

struct Problem final : tandem::Problem {
    Problem(const Descriptor& descriptor, const Tensor& input, const Tensor& output,
            bool keeps_indices);

    [[nodiscard]] std::span<const Solver* const> solvers() const override {
        return pooling::solvers();
    }
    void describe(Key& key) const override;
    [[nodiscard]] std::vector<Operand> operands() const override;

    Descriptor pooling;
    Tensor x;
    Tensor y;
    int index_bytes;  ///< 0 if no indices are kept.
};

}  // namespace tandem::pooling

// Forward softmax: y = alpha * softmax(x) + beta * y.
#pragma once

#include <miopen/softmax.h>

#include "core/runtime/kernel_types.hpp"
#include "core/solver/solver.hpp"

namespace tandem::kernel {
#include "kernels_cl/portable/softmax.h"
}

namespace tandem::softmax {

namespace slot {
enum : Slot { x, y };
}

using Scalars = kernel::SoftmaxScalars;

/// They have the ids 400 to 499.
std::span<const Solver* const> solvers();

/// The fast algorithm is the accurate one here: finding a row's largest value costs little.
struct Problem final : tandem::Problem {
    Problem(const Tensor& input, const Tensor& output, miopenSoftmaxAlgorithm_t algorithm,
            miopenSoftmaxMode_t row_mode, const Scalars& scalars);

    [[nodiscard]] std::span<const Solver* const> solvers() const override {
        return softmax::solvers();
    }
    void describe(Key& key) const override;
    [[nodiscard]] std::vector<Operand> operands() const override;

    /// Whether the elements that sum to one differ along this axis.
    [[nodiscard]] bool sums_over(int axis) const {
        return mode == MIOPEN_SOFTMAX_MODE_CHANNEL ? axis == 1 : axis >= 1;
    }

    Tensor x;
    Tensor y;
    miopenSoftmaxMode_t mode;
    bool takes_logarithm;
    bool blends;  ///< Beta is not 0. Otherwise the old y, perhaps NaN, is never read.
};

}  // namespace tandem::softmax

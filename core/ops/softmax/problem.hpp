// Softmax or its gradient: output = alpha * result + beta * output.
#pragma once

#include <miopen/softmax.h>

#include "core/solver/solver.hpp"

namespace tandem::softmax {

/// Forward reads x and writes y; backward reads y and dy, and writes dx.
namespace slot {
enum : Slot { input, output, dy };
}

struct Scalars {
    double alpha = 1;
    double beta = 0;
};

struct Descriptor {
    void validate() const;

    Scalars scalars;
    /// FAST is the same as ACCURATE here: finding a row's largest value costs no extra pass.
    miopenSoftmaxAlgorithm_t algorithm = MIOPEN_SOFTMAX_ACCURATE;
    miopenSoftmaxMode_t mode = MIOPEN_SOFTMAX_MODE_CHANNEL;
};

/// The solvers have the ids 400 to 499.
std::span<const Solver* const> solvers();

struct Problem final : SolvedBy<solvers> {
    /// With a `gradient`, which is dy, the problem is the backward pass.
    Problem(const Descriptor& descriptor, const Tensor& read, const Tensor& written,
            const std::optional<Tensor>& gradient = {});

    void describe(Key& key) const override;
    [[nodiscard]] std::vector<Operand> operands() const override;
    [[nodiscard]] std::string driver_command() const override;
    [[nodiscard]] std::unique_ptr<tandem::Problem> resized(const Extents& lengths) const override;

    /// A tensor with an element for each row, in the input's order.
    [[nodiscard]] Tensor sums() const;

    Tensor input;
    Tensor output;
    std::optional<Tensor> dy;
    miopenSoftmaxMode_t mode;
    bool takes_logarithm;
    bool blends;  ///< Beta is not 0. Otherwise the old output, perhaps NaN, is never read.
};

}  // namespace tandem::softmax

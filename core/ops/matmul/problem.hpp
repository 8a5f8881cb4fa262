// A batch of matrix products, with their epilogue.
#pragma once

#include "core/ops/gemm/epilogue.hpp"

namespace tandem::matmul {

namespace slot = gemm::slot;

/// The solvers have the ids 1100 to 1199.
std::span<const Solver* const> solvers();

/// Every tensor here has three axes of batch and then those of its matrix, whatever rank the caller
/// gave. Axes of the batch that walk memory as one are merged, and join the rows where they can.
struct Problem final : SolvedBy<solvers> {
    static constexpr int row_axis = 3;
    static constexpr int column_axis = 4;

    Problem(const Tensor& of_a, const Tensor& of_b, const Tensor& of_c,
            const gemm::Epilogue& fused = {});

    void describe(Key& key) const override;
    [[nodiscard]] std::vector<Operand> operands() const override;
    [[nodiscard]] bool may_overwrite(Slot place) const override { return place > slot::c; }
    [[nodiscard]] std::string driver_command() const override;
    [[nodiscard]] std::vector<Size> sizes() const override;
    [[nodiscard]] std::unique_ptr<tandem::Problem> resized(const Extents& lengths) const override;
    [[nodiscard]] Extents traits() const override { return {epilogue.activation}; }
    [[nodiscard]] double multiplications() const override;

    [[nodiscard]] int64_t m() const { return c.lengths[row_axis]; }
    [[nodiscard]] int64_t n() const { return c.lengths[column_axis]; }
    [[nodiscard]] int64_t k() const { return a.lengths[column_axis]; }

    /// Whether the epilogue can be exact, if alpha and beta are whole numbers too.
    [[nodiscard]] bool has_only_integers() const;

    Tensor a;
    Tensor b;
    Tensor c;
    gemm::Epilogue epilogue;
    bool allows_tf32 = false;
    bool has_integer_epilogue = false;
    bool has_packed_weights = false;
};

}  // namespace tandem::matmul

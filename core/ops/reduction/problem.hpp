// A reduction along the axes on which C has the length 1: C = alpha * reduce(A) + beta * C.
#pragma once

#include <miopen/reduction.h>

#include "core/ops/common/variants.hpp"

namespace tandem::reduction {

namespace slot {
enum : Slot { a, c, indices };
}

struct Scalars {
    double alpha = 1;
    double beta = 0;
};

struct Descriptor {
    miopenReduceTensorOp_t operation = MIOPEN_REDUCE_TENSOR_ADD;
    DataType computing_type = miopenFloat;
    miopenNanPropagation_t nan = MIOPEN_NOT_PROPAGATE_NAN;
    miopenReduceTensorIndices_t indices = MIOPEN_REDUCE_TENSOR_NO_INDICES;
    miopenIndicesType_t index_type = MIOPEN_32BIT_INDICES;
};

/// The solvers have the ids 500 to 599. None needs a workspace.
std::span<const Solver* const> solvers();

/// The first of them, which also takes a CPU's global average pooling.
extern const Solver cpu_solver;

/// What MIOpen's reductions along one axis add to a problem.
struct AlongAxis {
    int axis;
    /// A NaN is left out, unless it is at position 0 of an extreme's row.
    bool skips_nan;
    std::optional<Tensor> indices;  ///< Of an extreme, with the lengths of C.
    bool stores_values = true;      ///< Otherwise C has no buffer.
};

struct Problem final : SolvedBy<solvers> {
    Problem(const Descriptor& descriptor, const Tensor& input, const Tensor& output,
            const Scalars& scalars = {});
    Problem(miopenReduceTensorOp_t reduced_by, const Tensor& x, const Tensor& y,
            const AlongAxis& options);

    void describe(Key& key) const override;
    [[nodiscard]] std::vector<Operand> operands() const override;
    [[nodiscard]] std::string driver_command() const override;
    [[nodiscard]] std::unique_ptr<tandem::Problem> resized(const Extents& lengths) const override;

    /// How many elements of A make one of C.
    [[nodiscard]] int64_t terms() const { return a.element_count() / c.element_count(); }
    [[nodiscard]] int64_t index_bytes() const { return is_indexed ? 4 * c.element_count() : 0; }
    /// A tensor that broadcasts to A, and in which an element's offset is its index.
    [[nodiscard]] Tensor positions() const;
    /// Where each row's index goes.
    [[nodiscard]] Tensor indices() const;
    [[nodiscard]] bool skips_nan() const { return along && along->skips_nan; }
    [[nodiscard]] bool stores_values() const { return !along || along->stores_values; }

    Tensor a;
    Tensor c;
    miopenReduceTensorOp_t operation;
    DataType computing_type;  ///< fp32 or fp64.
    bool propagates_nan;
    bool is_indexed;
    bool scales;  ///< Alpha is not 1. Without this flag and `blends`, no scalar is read.
    bool blends;  ///< Beta is not 0. Otherwise the old C, perhaps NaN, is never read.
    std::optional<AlongAxis> along;
};

/// Adds a sum to another operator's plan. The input's buffer must be aligned for any access.
void append_sum(Plan& plan, const streaming::Located& input, const streaming::Located& output,
                const DeviceFacts& device, streaming::Variant of_plan);

}  // namespace tandem::reduction

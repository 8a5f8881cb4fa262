// A matmul as its kernels see it (kernels_cl/common/matmul.h).
#pragma once

#include "core/ops/gemm/gemm.hpp"
#include "core/ops/matmul/problem.hpp"

namespace tandem::kernel {
#include "kernels_cl/common/matmul.h"
}

namespace tandem::matmul {

struct Lowered {
    /// Transposed, the kernels compute transpose(c) = transpose(b) transpose(a).
    Lowered(const Problem& problem, bool is_transposed);

    /// Transposed if that makes the columns neighbours in c, at no cost to the epilogue.
    explicit Lowered(const Problem& problem);

    /// Widths are 1, or else `vector` elements.
    [[nodiscard]] gemm::MatrixAccess a_access(int vector) const;
    [[nodiscard]] gemm::MatrixAccess b_access(int vector) const;

    gemm::Gemm gemm;
    kernel::Matmul matmul;
    std::array<Slot, 2> slots;  ///< Of the kernels' A and B.
};

}  // namespace tandem::matmul

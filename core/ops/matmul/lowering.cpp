#include "core/ops/matmul/lowering.hpp"

namespace tandem::matmul {
namespace {

constexpr int rows = Problem::row_axis;
constexpr int columns = Problem::column_axis;

kernel::MatrixStrides strides_of(const Tensor& tensor, int mn_axis) {
    const Extents& strides = tensor.strides;
    return {
        {strides[0], strides[1], strides[2]}, strides[mn_axis], strides[rows + columns - mn_axis]};
}

gemm::Gemm gemm_of(const Problem& problem, int m_axis, int n_axis) {
    const Extents& lengths = problem.c.lengths;
    const auto view_of = [&](const Tensor& tensor) {
        const Extents& strides = tensor.strides;
        return gemm::View{.group = strides[0],
                          .inner = strides[n_axis],
                          .spatial = {strides[1], strides[2], strides[m_axis]}};
    };
    gemm::Gemm gemm(static_cast<int>(lengths[0] * lengths[1] * lengths[2]),
                    gemm::index_shape(1, {1, 1, lengths[m_axis]}),
                    static_cast<int>(lengths[n_axis]), static_cast<int>(problem.k()),
                    problem.a.type, problem.epilogue.layout(problem.c, view_of));
    for (const int axis : {0, 1})
        gemm.shape.inner_batch[axis] = kernel::fast_divmod(lengths[axis + 1]);
    gemm.folds = problem.epilogue.folds(problem.c, n_axis);
    gemm.allows_tf32 = problem.allows_tf32;
    gemm.has_wide_index = problem.needs_wide_index();
    gemm.has_integer_epilogue = problem.has_integer_epilogue;
    gemm.has_packed_b = problem.has_packed_weights && n_axis == columns;
    return gemm;
}

gemm::MatrixAccess access_of(const kernel::MatrixStrides& strides, int mn, int k, int vector) {
    return gemm::access_of({{mn, strides.mn}}, {{k, strides.k}},
                           strides.batch[0] | strides.batch[1] | strides.batch[2], vector);
}

}  // namespace

Lowered::Lowered(const Problem& problem, bool is_transposed)
    : gemm(is_transposed ? gemm_of(problem, columns, rows) : gemm_of(problem, rows, columns)),
      matmul{strides_of(problem.a, rows), strides_of(problem.b, columns), gemm.epilogue},
      slots{slot::a, slot::b} {
    if (!is_transposed) return;
    std::swap(matmul.a, matmul.b);
    std::swap(slots[0], slots[1]);
}

Lowered::Lowered(const Problem& problem)
    : Lowered(problem, problem.c.strides[rows] == 1 && problem.epilogue.folds(problem.c, rows) &&
                           !problem.has_packed_weights) {}

gemm::MatrixAccess Lowered::a_access(int vector) const {
    return access_of(matmul.a, gemm.m(), gemm.shape.k, vector);
}

gemm::MatrixAccess Lowered::b_access(int vector) const {
    return access_of(matmul.b, gemm.shape.n, gemm.shape.k, vector);
}

}  // namespace tandem::matmul

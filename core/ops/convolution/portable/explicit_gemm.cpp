// Convolution as im2col and a library's GEMM (kernels_cl/portable/convolution/explicit_gemm.cl).
// The matrices are written out a block at a time, so that they fit the handle's scratch.
#include <utility>

#include "core/ops/convolution/gemm.hpp"

namespace tandem::kernel {
#include "kernels_cl/portable/convolution/explicit_gemm.h"
}

namespace tandem::convolution {
namespace {

using kernel::GemmBlock;

/// The elements of one group's matrix, when the scratch holds three for each group.
int64_t matrix_room(const Correlation& shape) {
    return Plan::max_scratch_bytes / 3 / size_of(static_cast<DataType>(shape.input_type)) /
           shape.groups;
}

/// The first block, which none of the others exceeds. A phase that meets no tap has no splits.
GemmBlock first_block(const Correlation& shape) {
    const IndexShape all_rows = rows_of(shape);
    const IndexShape all_ks = k_of(shape);
    const int64_t room = matrix_room(shape);
    const int64_t all_k = std::max(all_ks.count, 1);
    const int64_t longest_side = std::max<int64_t>(shape.filters, std::min(all_rows.count, 1024));
    // The other half of MAX_CHAIN's additions is left for adding up the blocks.
    const int64_t max_k = std::clamp<int64_t>(room / longest_side, 1, MAX_CHAIN / 2);
    const int64_t max_splits =
        std::clamp<int64_t>(room / longest_side / max_k, 1, Grid::max_outer_groups / shape.groups);
    const int64_t blocks = divide_up(all_k, max_splits * max_k);
    const int64_t splits = divide_up(all_k, blocks * max_k);
    const int64_t k = divide_up(all_k, blocks * splits);
    const int64_t rows =
        std::min<int64_t>(room / splits / std::max<int64_t>(k, shape.filters), all_rows.count);
    const int64_t matrices = shape.groups * splits;
    return {.all_rows = all_rows,
            .all_ks = all_ks,
            .rows = static_cast<int>(rows),
            .k = static_cast<int>(k),
            .splits = all_ks.count > 0 ? static_cast<int>(splits) : 0,
            .rows_run_fastest = shape.input.inner != 1,
            .weights = static_cast<int>(matrices * rows * k),
            .results = static_cast<int>(matrices * (rows + shape.filters) * k)};
}

LibraryGemm library_gemm(const Correlation& shape, const GemmBlock& block) {
    const auto type = static_cast<DataType>(shape.input_type);
    const auto matrix = [&](int64_t start, int64_t outer, int64_t inner, bool is_transposed) {
        return LibraryGemm::Matrix{{temporary_slot, size_of(type), start * size_of(type)},
                                   inner,
                                   outer * inner,
                                   is_transposed};
    };
    // With the rows fastest, the library computes the transpose.
    const bool swaps = block.rows_run_fastest != 0;
    const int64_t m = swaps ? shape.filters : block.rows;
    const int64_t n = swaps ? block.rows : shape.filters;
    return {type,
            int64_t{shape.groups} * block.splits,
            m,
            n,
            block.k,
            matrix(swaps ? block.weights : 0, m, block.k, false),
            swaps ? matrix(0, block.k, n, false) : matrix(block.weights, n, block.k, true),
            matrix(block.results, m, n, false),
            block.first_k > 0 ? 1.0 : 0.0};
}

void append_phase(Plan& plan, const Problem& problem, const Correlation& shape) {
    const GemmBlock first = first_block(shape);
    const int matrices = shape.groups * first.splits;
    const int block_k = first.splits * first.k;
    const int64_t elements = first.results + int64_t{matrices} * first.rows * shape.filters;
    plan.temporary_bytes = std::max(plan.temporary_bytes, elements * size_of(problem.w.type));

    GemmBlock block = first;
    std::vector<LibraryGemm> pending;
    const auto add = [&](std::string_view kernel, int count, int rows, int columns) -> auto& {
        const int64_t groups = divide_up(int64_t{rows} * columns, EXPLICIT_GEMM_THREADS);
        plan.launches.push_back({ProgramSpec{"kernels_cl/portable/convolution/explicit_gemm.cl",
                                             {{"COMPUTE_IN_DOUBLE", problem.w.type == miopenDouble},
                                              {"WIDE_INDEX", problem.needs_wide_index()}}},
                                 kernel,
                                 {EXPLICIT_GEMM_THREADS, {groups, count, 1}},
                                 {constant(shape), constant(block),
                                  BufferArgument{temporary_slot, size_of(problem.w.type)}}});
        plan.launches.back().library_gemms = std::exchange(pending, {});
        return plan.launches.back().arguments;
    };
    for (; block.first_row < first.all_rows.count; block.first_row += first.rows) {
        block.rows = std::min(first.rows, first.all_rows.count - block.first_row);
        for (block.first_k = 0; block.first_k < first.all_ks.count; block.first_k += block_k) {
            if (block.first_row == 0 || block_k < first.all_ks.count) {
                add("copy_weights", matrices, shape.filters, block.k)
                    .emplace_back(BufferArgument{slot::weights});
            }
            add("unfold_input", matrices, block.rows, block.k)
                .emplace_back(BufferArgument{slot::input});
            pending = {library_gemm(shape, block)};
        }
        append_epilogue_arguments(add("store_results", shape.groups, block.rows, shape.filters),
                                  problem);
    }
}

bool has_few_blocks(const Correlation& shape) {
    constexpr int64_t max_blocks = 256;
    if (shape.filters > matrix_room(shape)) return false;
    const GemmBlock block = first_block(shape);
    return divide_up(block.all_rows.count, block.rows) *
               divide_up(std::max(block.all_ks.count, 1), std::max(block.splits, 1) * block.k) <=
           max_blocks;
}

struct ExplicitGemm {
    static Refusal refusal(const Problem& problem, const DeviceFacts& device) {
        const Refusal reason = first_unmet({
            {device.has_gemm_library, "a device on OpenCL, and CLBlast installed"},
            {device.max_group_size >= EXPLICIT_GEMM_THREADS, "a device with groups of 64 threads"},
            {problem.w.type == miopenFloat || (problem.w.type == miopenDouble && device.has_double),
             "fp32 data, or fp64 where the device has it"},
            plain_phases(problem),
            {fits_gemm_indices(problem) && problem.groups <= Grid::max_outer_groups,
             "fewer than 2^30 along each of M, N and K, and at most 65535 groups"},
        });
        if (!reason.empty()) return reason;
        return first_unmet({{std::ranges::all_of(lower_to_phases(problem), has_few_blocks),
                             "matrices that fit in 256 blocks of 64 MB"}});
    }

    /// The library builds and allocates by itself, so only a measurement may choose it.
    static bool suits(const Problem& /*problem*/, const DeviceFacts& /*device*/) { return false; }

    static Plan plan(const Problem& problem, const DeviceFacts& /*device*/) {
        Plan plan;
        for (const Correlation& phase : lower_to_phases(problem))
            append_phase(plan, problem, phase);
        return plan;
    }
};

}  // namespace

extern constexpr Solver explicit_gemm_solver =
    make_solver<ExplicitGemm>({26, "ConvClblastGemm", miopenConvolutionAlgoGEMM});

}  // namespace tandem::convolution

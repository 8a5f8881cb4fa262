// Convolution as a library's matrix product (kernels_cl/portable/convolution/explicit_gemm.cl). The
// matrices are written out a block at a time, so that they fit the handle's scratch whatever the
// problem.
#include <utility>

#include "core/ops/convolution/gemm.hpp"
#include "core/ops/convolution/phases.hpp"

namespace tandem::kernel {
#include "kernels_cl/portable/convolution/explicit_gemm.h"
}

namespace tandem::convolution {
namespace {

using kernel::ProductBlock;

/// The elements of one group's matrix, when the scratch holds three for each group.
int64_t matrix_room(const Correlation& shape) {
    return Plan::max_scratch_bytes / 3 / size_of(static_cast<DataType>(shape.input_type)) /
           shape.groups;
}

/// The first block, which none of the others exceeds. A phase that meets no tap has no slices.
ProductBlock first_block(const Correlation& shape) {
    const IndexShape all_rows = rows_of(shape);
    const IndexShape all_depth = k_of(shape);
    const int64_t room = matrix_room(shape);
    const int64_t terms = std::max(all_depth.count, 1);
    const int64_t lines = std::max<int64_t>(shape.filters, std::min(all_rows.count, 1024));
    // The other half of a chain is left for adding up the blocks.
    const int64_t deepest = std::clamp<int64_t>(room / lines, 1, MAX_CHAIN / 2);
    const int64_t most_slices =
        std::clamp<int64_t>(room / lines / deepest, 1, Grid::max_outer_groups / shape.groups);
    const int64_t blocks = divide_up(terms, most_slices * deepest);
    const int64_t slices = divide_up(terms, blocks * deepest);
    const int64_t depth = divide_up(terms, blocks * slices);
    const int64_t rows =
        std::min<int64_t>(room / slices / std::max<int64_t>(depth, shape.filters), all_rows.count);
    const int64_t matrices = shape.groups * slices;
    return {.all_rows = all_rows,
            .all_depth = all_depth,
            .rows = static_cast<int>(rows),
            .depth = static_cast<int>(depth),
            .slices = all_depth.count > 0 ? static_cast<int>(slices) : 0,
            .rows_run_fastest = shape.input.inner != 1,
            .weights = static_cast<int>(matrices * rows * depth),
            .sums = static_cast<int>(matrices * (rows + shape.filters) * depth)};
}

LibraryGemm library_gemm(const Correlation& shape, const ProductBlock& block) {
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
            int64_t{shape.groups} * block.slices,
            m,
            n,
            block.depth,
            matrix(swaps ? block.weights : block.input, m, block.depth, false),
            swaps ? matrix(block.input, block.depth, n, false)
                  : matrix(block.weights, n, block.depth, true),
            matrix(block.sums, m, n, false),
            block.first_depth > 0 ? 1.0 : 0.0};
}

void append_phase(Plan& plan, const Problem& problem, const Correlation& shape) {
    const ProductBlock first = first_block(shape);
    const int matrices = shape.groups * first.slices;
    const int block_depth = first.slices * first.depth;
    const int64_t elements = first.sums + int64_t{matrices} * first.rows * shape.filters;
    plan.temporary_bytes = std::max(plan.temporary_bytes, elements * size_of(problem.w.type));

    ProductBlock block = first;
    std::vector<LibraryGemm> pending;
    const auto add = [&](std::string_view kernel, int count, int lines, int columns) -> auto& {
        const int64_t groups = divide_up(int64_t{lines} * columns, EXPLICIT_GEMM_THREADS);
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
        for (block.first_depth = 0; block.first_depth < first.all_depth.count;
             block.first_depth += block_depth) {
            if (block.first_row == 0 || block_depth < first.all_depth.count) {
                add("copy_weights", matrices, shape.filters, block.depth)
                    .emplace_back(BufferArgument{slot::weights});
            }
            add("unfold_input", matrices, block.rows, block.depth)
                .emplace_back(BufferArgument{slot::input});
            pending = {library_gemm(shape, block)};
        }
        append_epilogue_arguments(add("store_product", shape.groups, block.rows, shape.filters),
                                  problem);
    }
}

bool has_few_blocks(const Correlation& shape) {
    constexpr int64_t max_blocks = 256;
    if (shape.filters > matrix_room(shape)) return false;
    const ProductBlock block = first_block(shape);
    return divide_up(block.all_rows.count, block.rows) *
               divide_up(std::max(block.all_depth.count, 1),
                         std::max(block.slices, 1) * block.depth) <=
           max_blocks;
}

struct ExplicitGemm {
    using Problem = convolution::Problem;

    static Refusal refusal(const Problem& problem, const DeviceFacts& device) {
        const Refusal reason = first_unmet({
            {device.has_gemm_library, "a device on OpenCL, and CLBlast installed"},
            {device.max_group_size >= EXPLICIT_GEMM_THREADS, "a device with groups of 64 threads"},
            {problem.w.type == miopenFloat || (problem.w.type == miopenDouble && device.has_double),
             "fp32 data, or fp64 where the device has it"},
            plain_phases(problem),
            {fits_gemm_indices(problem) && problem.groups <= Grid::max_outer_groups,
             "fewer than 2^30 positions and terms in a sum, and at most 65535 groups"},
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

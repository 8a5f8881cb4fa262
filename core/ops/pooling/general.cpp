// The pooling solver, for any strides and sizes.
#include "core/ops/pooling/problem.hpp"
#include "core/runtime/kernel_types.hpp"

namespace tandem::kernel {
#include "kernels_cl/portable/pooling.h"
}

namespace tandem::pooling {
namespace {

/// The stride that an axis would have if the tensor kept its order in memory and lost its gaps.
int64_t dense_stride(const Tensor& tensor, int axis) {
    int64_t stride = 1;
    for (int other = 0; other < tensor.rank(); ++other) {
        const bool is_inside =
            std::pair(tensor.strides[other], other) < std::pair(tensor.strides[axis], axis);
        if (is_inside) stride *= tensor.lengths[other];
    }
    return stride;
}

kernel::PoolingAxis lower_axis(const Problem& problem, int axis) {
    const auto spatial = [axis](const Extents& values, int otherwise) {
        return axis >= 2 ? static_cast<int>(values[axis - 2]) : otherwise;
    };
    return {.x_stride = problem.x.strides[axis],
            .y_stride = problem.y.strides[axis],
            .dense_stride = dense_stride(problem.y, axis),
            .input = static_cast<int>(problem.x.lengths[axis]),
            .output = static_cast<int>(problem.y.lengths[axis]),
            .window = spatial(problem.pooling.window, 1),
            .stride = spatial(problem.pooling.strides, 1),
            .padding = spatial(problem.pooling.pads, 0)};
}

kernel::Pooling lower(const Problem& problem) {
    constexpr kernel::PoolingAxis no_depth{
        .dense_stride = 1, .input = 1, .output = 1, .window = 1, .stride = 1};
    const int last = problem.x.rank() - 1;
    return {.images = lower_axis(problem, 0),
            .channels = lower_axis(problem, 1),
            .spatial = {problem.pooling.rank() == 3 ? lower_axis(problem, 2) : no_depth,
                        lower_axis(problem, last - 1), lower_axis(problem, last)},
            .output_count = problem.y.element_count(),
            .type = problem.x.type,
            .mode = problem.pooling.mode,
            .index_bytes = problem.index_bytes,
            .indexes_window = problem.pooling.index_mode == miopenPoolingWorkspaceIndexMask};
}

struct General {
    using Problem = pooling::Problem;

    static Refusal refusal(const Problem& problem, const DeviceFacts& /*device*/) {
        return first_unmet({
            {problem.x.type == miopenFloat || is_16_bit(problem.x.type), "fp32, fp16 or bf16 data"},
            {problem.x.vector_length == 1 && problem.y.vector_length == 1,
             "channels that are not vectorised"},
        });
    }

    static Plan plan(const Problem& problem, const DeviceFacts& device) {
        // Past this many groups, threads loop.
        constexpr int64_t max_groups = int64_t{1} << 20;
        const int threads = std::min(device.max_group_size, 128);
        const int64_t groups = std::min(divide_up(problem.y.element_count(), threads), max_groups);
        const int element = size_of(problem.x.type);
        const Launch launch{
            .program = {"kernels_cl/portable/pooling.cl",
                        {{"THREADS", threads}, {"WIDE_INDEX", problem.needs_wide_index()}}},
            .kernel = "pool",
            .grid = {threads, {groups, 1, 1}},
            .arguments = {constant(lower(problem)), BufferArgument{slot::x, element},
                          BufferArgument{slot::y, element},
                          BufferArgument{slot::indices, std::max(problem.index_bytes, 1)}},
        };
        return {.launches = {launch}};
    }
};

constexpr Solver general_solver = make_solver<General>({300, "PoolingGeneral"});

}  // namespace

std::span<const Solver* const> solvers() {
    static constexpr std::array list{&general_solver};
    return list;
}

}  // namespace tandem::pooling

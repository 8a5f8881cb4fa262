// Depthwise convolution on a CPU with a plane's positions in the lanes, in all three directions
// (kernels_cl/cpu/convolution/depthwise_nchw.cl).
#include "core/ops/convolution/gemm.hpp"
#include "core/ops/gemm/cpu.hpp"

namespace tandem::kernel {
#include "kernels_cl/portable/convolution/depthwise.h"
}

namespace tandem::convolution {
namespace {

namespace cpu = gemm::cpu;

/// A few items for each core even out their speeds, though each must load its weights again.
constexpr int64_t items_per_core = 4;

/// The halo: how many rows, or columns, a padded tile has beyond its block of outputs.
int64_t halo_of(const Axis& axis) {
    return int64_t{std::max(axis.taps - 1, 0)} * axis.dilation / axis.stride;
}

/// Nothing, if the padded tiles of even one row of outputs would not fit.
std::optional<kernel::DepthwiseTiling> tiling_of(const Correlation& shape) {
    constexpr int longest_row = 256;
    // The padded tiles and the accumulators then share the first-level cache.
    constexpr int best_floats = 3072;
    const auto& [layers, rows, columns] = shape.axes;
    const int width = even_part(columns.output, longest_row);
    const int64_t pitch = width + halo_of(columns);
    const int64_t halo = halo_of(rows);
    const int64_t most_rows = std::min(
        MAX_PADDED_FLOATS / pitch / rows.stride / columns.stride - halo, MAX_BLOCK_FLOATS / pitch);
    if (most_rows < 1) return std::nullopt;
    // The halo is copied again for each block, so it should be the smaller part.
    const int64_t best_rows =
        std::max(best_floats / pitch / rows.stride / columns.stride, 2 * halo + 1);
    const int height = even_part(rows.output, std::min(best_rows, most_rows));
    return kernel::DepthwiseTiling{.blocks = output_blocks(shape, height, width),
                                   .filter = index_shape(1, lengths_of(shape, &Axis::taps)),
                                   .height = height,
                                   .width = width,
                                   .padded_rows = static_cast<int>(height + halo),
                                   .pitch = static_cast<int>(pitch)};
}

/// The grid's first axis divides the blocks, and its second the channels.
Launch launch_of(const Problem& problem, const Correlation& shape, const DeviceFacts& device,
                 int64_t max_block_parts) {
    const int64_t items = items_per_core * device.compute_units;
    const kernel::DepthwiseTiling tiling = tiling_of(shape).value();
    const int64_t channel_parts = std::min<int64_t>(items, shape.groups);
    const int64_t block_parts =
        std::min({divide_up(items, channel_parts), int64_t{tiling.blocks.count}, max_block_parts});
    return {cpu::program("kernels_cl/cpu/convolution/depthwise_nchw.cl", problem.w.type,
                         shape.epilogue, device),
            problem.direction == Direction::backward_weights ? "depthwise_wgrad_nchw"
                                                             : "convolve_depthwise_nchw",
            {1, {block_parts, channel_parts, 1}},
            {constant(shape), constant(tiling), BufferArgument{slot::input},
             BufferArgument{slot::weights}}};
}

struct CpuDepthwisePlanes {
    static Refusal refusal(const Problem& problem, const DeviceFacts& device) {
        const Refusal of_cpu = cpu::refusal(problem.w.type, device);
        const bool has_vectors_of_channels = problem.x.strides[1] == 1 &&
                                             problem.y.strides[1] == 1 &&
                                             problem.groups >= cpu::RegisterTile(device).width;
        const Refusal reason = first_unmet({
            {of_cpu.empty(), of_cpu},
            plain_phases(problem),
            {is_depthwise(problem), "one channel and one filter in each of several groups"},
            folded_epilogue(problem),
            {fits_gemm_indices(problem) && problem.groups <= Grid::max_outer_groups,
             "fewer than 2^30 positions, and at most 65535 groups"},
            {!has_vectors_of_channels, "channels first, or fewer than a vector of them"},
            {problem.w.element_count() / problem.groups <= MAX_NCHW_TAPS,
             "a filter of at most 1024 taps"},
        });
        if (!reason.empty()) return reason;
        const bool is_wgrad = problem.direction == Direction::backward_weights;
        const bool fits = std::ranges::all_of(
            is_wgrad ? std::vector{lower_forward(problem)} : lower_to_phases(problem),
            [](const auto& shape) { return tiling_of(shape).has_value(); });
        return fits ? "" : "a smaller stride or dilation";
    }

    /// Groups in the lanes cost two transpositions, which a few taps along long rows do not repay.
    static bool suits(const Problem& problem, const DeviceFacts& device) {
        constexpr int long_row = 48;
        constexpr int few_taps = 9;
        if (2 * problem.groups <= cpu::RegisterTile(device).width) return true;
        return problem.window.strides.product() == 1 &&
               problem.direction != Direction::backward_weights &&
               problem.y.lengths[problem.y.rank() - 1] >= long_row &&
               problem.w.element_count() / problem.groups <= few_taps;
    }

    static Plan plan(const Problem& problem, const DeviceFacts& device) {
        if (problem.direction == Direction::backward_weights) {
            return with_reduction(
                launch_of(problem, lower_forward(problem), device, max_splits(lower(problem))),
                problem, device);
        }
        Plan plan;
        for (const Correlation& phase : lower_to_phases(problem)) {
            plan.launches.push_back(launch_of(problem, phase, device, Grid::max_outer_groups));
            cpu::append_epilogue(plan.launches.back(), phase.epilogue);
        }
        return plan;
    }
};

}  // namespace

extern constexpr Solver cpu_depthwise_nchw_solver =
    make_solver<CpuDepthwisePlanes>({13, "ConvCpuDepthwisePlanes", miopenConvolutionAlgoDirect});

}  // namespace tandem::convolution

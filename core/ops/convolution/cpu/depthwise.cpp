// Depthwise convolution on a CPU, in all three directions. In NHWC a vector is filled with channels
// (kernels_cl/cpu/convolution/depthwise.cl), and in NCHW with a plane's positions
// (depthwise_nchw.cl).
#include "core/ops/convolution/gemm.hpp"
#include "core/ops/convolution/phases.hpp"
#include "core/ops/gemm/cpu.hpp"

namespace tandem::kernel {
#include "kernels_cl/cpu/convolution/depthwise_nchw.h"
}

namespace tandem::convolution {
namespace {

namespace cpu = gemm::cpu;

/// A few items for each core even out their speeds, though each must load its weights again.
constexpr int64_t items_per_core = 4;

/// The most that an item holds. Taking all of a pixel's channels reads memory in order, which
/// counts for more than keeping the weights in the first-level cache.
constexpr int max_channels = 1024;
constexpr int max_taps = 576;
constexpr int max_weights = max_taps * 16;

/// The grid is shares of the rows by shares of the channels.
Launch nhwc_launch(const Problem& problem, const Correlation& shape, const DeviceFacts& device,
                   int64_t max_row_shares) {
    constexpr int least_positions = 128;
    const int width = cpu::RegisterTile(device).width;
    const IndexShape rows = output_blocks(shape, 1, shape.axes[2].output);
    const IndexShape filter = index_shape(1, lengths_of(shape, &Axis::taps));
    const int channels = std::min(max_channels, max_weights / std::max(filter.count, 1));
    const int64_t row_shares = std::min(
        {divide_up(items_per_core * device.compute_units, divide_up(shape.groups, channels)),
         int64_t{rows.count}, divide_up(position_count(shape) * shape.images, least_positions),
         max_row_shares});
    const int64_t channel_shares =
        cpu::balanced_parts(divide_up(shape.groups, width), channels / width, row_shares, device);
    Launch launch{cpu::program("kernels_cl/cpu/convolution/depthwise.cl", problem.w.type,
                               shape.epilogue, device),
                  problem.direction == Direction::backward_weights ? "sum_depthwise_gradient"
                                                                   : "convolve_depthwise",
                  {1, {row_shares, channel_shares, 1}},
                  {constant(shape), constant(rows), constant(filter), BufferArgument{slot::input},
                   BufferArgument{slot::weights}}};
    launch.program.define({{"MAX_CHANNELS", max_channels}, {"MAX_WEIGHTS", max_weights}});
    return launch;
}

/// How many rows, or columns, a sheet has beyond its block's.
int64_t margin_of(const Axis& axis) {
    return int64_t{std::max(axis.taps - 1, 0)} * axis.dilation / axis.stride;
}

/// The length of the fewest equal parts that are at most `most` long.
int even_part(int64_t length, int64_t most) {
    return static_cast<int>(divide_up(length, divide_up(length, most)));
}

/// Nothing, if the sheets of even one row of outputs would not fit.
std::optional<kernel::PlaneBlocks> cut_up(const Correlation& shape) {
    constexpr int longest_row = 256;
    // The sheets and the sums then share the first-level cache.
    constexpr int best_floats = 3072;
    const auto& [layers, rows, columns] = shape.axes;
    const int width = even_part(columns.output, longest_row);
    const int64_t pitch = width + margin_of(columns);
    const int64_t margin = margin_of(rows);
    const int64_t most_rows =
        std::min(PLANE_SHEET_FLOATS / pitch / rows.stride / columns.stride - margin,
                 PLANE_SUM_FLOATS / pitch);
    if (most_rows < 1) return std::nullopt;
    // The margin is copied again for each block, so it should be the smaller part.
    const int64_t best_rows =
        std::max(best_floats / pitch / rows.stride / columns.stride, 2 * margin + 1);
    const int height = even_part(rows.output, std::min(best_rows, most_rows));
    return kernel::PlaneBlocks{.blocks = output_blocks(shape, height, width),
                               .filter = index_shape(1, lengths_of(shape, &Axis::taps)),
                               .height = height,
                               .width = width,
                               .sheet_rows = static_cast<int>(height + margin),
                               .pitch = static_cast<int>(pitch)};
}

/// The grid is shares of the blocks by shares of the channels.
Launch nchw_launch(const Problem& problem, const Correlation& shape, const DeviceFacts& device,
                   int64_t max_block_shares) {
    const int64_t items = items_per_core * device.compute_units;
    const kernel::PlaneBlocks cut = cut_up(shape).value();
    const int64_t channel_shares = std::min<int64_t>(items, shape.groups);
    const int64_t block_shares =
        std::min({divide_up(items, channel_shares), int64_t{cut.blocks.count}, max_block_shares});
    return {cpu::program("kernels_cl/cpu/convolution/depthwise_nchw.cl", problem.w.type,
                         shape.epilogue, device),
            problem.direction == Direction::backward_weights ? "sum_planes_gradient"
                                                             : "convolve_planes",
            {1, {block_shares, channel_shares, 1}},
            {constant(shape), constant(cut), BufferArgument{slot::input},
             BufferArgument{slot::weights}}};
}

template <bool is_nhwc>
struct CpuDepthwise {
    using Problem = convolution::Problem;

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
            {has_vectors_of_channels == is_nhwc,
             is_nhwc ? "channels last, and at least a vector of them"
                     : "channels first, or fewer than a vector of them"},
            {problem.w.element_count() / problem.groups <= (is_nhwc ? max_taps : PLANE_MAX_TAPS),
             is_nhwc ? "a filter of at most 576 taps" : "a filter of at most 1024 taps"},
        });
        if (!reason.empty() || is_nhwc) return reason;
        const bool to_weights = problem.direction == Direction::backward_weights;
        const bool fits = std::ranges::all_of(
            to_weights ? std::vector{lower_forward(problem)} : lower_to_phases(problem),
            [](const auto& shape) { return cut_up(shape).has_value(); });
        return fits ? "" : "a smaller stride or dilation";
    }

    static Plan plan(const Problem& problem, const DeviceFacts& device) {
        const auto launch_of = is_nhwc ? nhwc_launch : nchw_launch;
        if (problem.direction == Direction::backward_weights) {
            return with_reduction(
                launch_of(problem, lower_forward(problem), device, max_splits(lower(problem))),
                problem, device);
        }
        Plan plan;
        for (const Correlation& phase : lower_to_phases(problem)) {
            plan.launches.push_back(launch_of(problem, phase, device, Grid::max_outer_groups));
            append_epilogue_arguments(plan.launches.back().arguments, problem);
        }
        return plan;
    }
};

}  // namespace

extern constexpr Solver cpu_depthwise_solver =
    make_solver<CpuDepthwise<true>>({12, "ConvCpuDepthwise", miopenConvolutionAlgoDirect});
extern constexpr Solver cpu_depthwise_planes_solver =
    make_solver<CpuDepthwise<false>>({13, "ConvCpuDepthwisePlanes", miopenConvolutionAlgoDirect});

}  // namespace tandem::convolution

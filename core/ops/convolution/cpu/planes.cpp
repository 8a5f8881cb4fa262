// Depthwise convolution on a CPU with the channels first, in all three directions
// (kernels_cl/cpu/convolution_planes.cl).
#include "core/ops/convolution/cpu/depthwise_common.hpp"
#include "core/ops/convolution/digits.hpp"
#include "core/ops/convolution/solvers.hpp"

namespace tandem::kernel {
#include "kernels_cl/cpu/convolution_planes.h"
}

namespace tandem::convolution {
namespace {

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
                               .filter = make_digits(1, lengths_of(shape, &Axis::taps)),
                               .height = height,
                               .width = width,
                               .sheet_rows = static_cast<int>(height + margin),
                               .pitch = static_cast<int>(pitch)};
}

std::vector<Correlation> shapes_of(const Problem& problem) {
    if (problem.direction == Direction::backward_weights) return {lower_forward(problem)};
    return lower_to_phases(problem);
}

/// `kernel` over shares of the blocks and of the channels, with the arguments that both kernels
/// take.
Launch launch_of(std::string_view kernel, const Problem& problem, const Correlation& shape,
                 const DeviceFacts& device, int64_t max_block_shares) {
    // A few items for each core even out their speeds.
    const int64_t items = int64_t{4} * device.compute_units;
    const kernel::PlaneBlocks cut = cut_up(shape).value();
    const int64_t channel_shares = std::min<int64_t>(items, shape.groups);
    const int64_t block_shares =
        std::min({divide_up(items, channel_shares), int64_t{cut.blocks.count}, max_block_shares});
    return {cpu::program("kernels_cl/cpu/convolution_planes.cl", problem, cpu::RegisterTile(device),
                         {}),
            kernel,
            {1, {block_shares, channel_shares, 1}},
            {constant(shape), constant(cut), BufferArgument{slot::input},
             BufferArgument{slot::weights}}};
}

struct CpuDepthwisePlanes {
    using Problem = convolution::Problem;

    static Refusal refusal(const Problem& problem, const DeviceFacts& device) {
        if (const Refusal reason = cpu::depthwise_refusal(problem, device); !reason.empty())
            return reason;
        return first_unmet({
            {!cpu::has_vectors_of_channels(problem, device),
             "channels first, or fewer than a vector of them"},
            {problem.w.element_count() / problem.groups <= PLANE_MAX_TAPS,
             "a filter of at most 1024 taps"},
            {std::ranges::all_of(shapes_of(problem),
                                 [](const auto& shape) { return cut_up(shape).has_value(); }),
             "a smaller stride or dilation"},
        });
    }

    static Plan plan(const Problem& problem, const DeviceFacts& device) {
        if (problem.direction == Direction::backward_weights) {
            return cpu::plan_depthwise_gradient(
                problem, device,
                launch_of("sum_planes_gradient", problem, lower_forward(problem), device,
                          max_splits(lower(problem))));
        }
        Plan plan;
        for (const Correlation& phase : lower_to_phases(problem)) {
            plan.launches.push_back(
                launch_of("convolve_planes", problem, phase, device, Grid::max_outer_groups));
            append_epilogue_arguments(plan.launches.back().arguments, problem);
        }
        return plan;
    }
};

}  // namespace

extern constexpr Solver cpu_depthwise_planes_solver =
    make_solver<CpuDepthwisePlanes>({13, "ConvCpuDepthwisePlanes", miopenConvolutionAlgoDirect});

}  // namespace tandem::convolution

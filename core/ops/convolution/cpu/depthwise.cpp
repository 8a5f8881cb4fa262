// Depthwise convolution on a CPU with the channels last, in all three directions
// (kernels_cl/cpu/convolution_depthwise.cl).
#include "core/ops/convolution/cpu/depthwise_common.hpp"
#include "core/ops/convolution/digits.hpp"
#include "core/ops/convolution/solvers.hpp"

namespace tandem::convolution {
namespace {

/// The most that an item holds. Taking all of a pixel's channels reads memory in order, which
/// counts for more than keeping the weights in the first-level cache.
constexpr int max_channels = 1024;
constexpr int max_taps = 576;
constexpr int max_weights = max_taps * 16;

/// `kernel` over shares of the rows and of the channels, with the arguments that both kernels take.
Launch launch_of(std::string_view kernel, const Problem& problem, const Correlation& shape,
                 const DeviceFacts& device, int64_t max_row_shares) {
    // A few items for each core even out their speeds, and each must pack its weights again.
    constexpr int items_per_core = 4;
    constexpr int least_positions = 128;
    const cpu::RegisterTile tile(device);
    const auto& [layers, rows, columns] = shape.axes;
    const kernel::Digits lines = output_blocks(shape, 1, columns.output);
    const kernel::Digits filter = make_digits(1, {layers.taps, rows.taps, columns.taps});
    const int channels = std::min(max_channels, max_weights / std::max(filter.count, 1));
    const int64_t items = int64_t{items_per_core} * device.compute_units;
    const int64_t row_shares = std::min(
        {divide_up(items, divide_up(shape.groups, channels)), int64_t{lines.count},
         divide_up(position_count(shape) * shape.images, least_positions), max_row_shares});
    const int64_t channel_shares = cpu::balanced_parts(divide_up(shape.groups, tile.width),
                                                       channels / tile.width, row_shares, device);
    return {cpu::program("kernels_cl/cpu/convolution_depthwise.cl", problem, tile,
                         {{"MAX_CHANNELS", max_channels}, {"MAX_WEIGHTS", max_weights}}),
            kernel,
            {1, {row_shares, channel_shares, 1}},
            {constant(shape), constant(lines), constant(filter), BufferArgument{slot::input},
             BufferArgument{slot::weights}}};
}

struct CpuDepthwise {
    using Problem = convolution::Problem;

    static Refusal refusal(const Problem& problem, const DeviceFacts& device) {
        if (const Refusal reason = cpu::depthwise_refusal(problem, device); !reason.empty())
            return reason;
        return first_unmet({
            {cpu::has_vectors_of_channels(problem, device),
             "channels last, and at least a vector of them"},
            {problem.w.element_count() / problem.groups <= max_taps,
             "a filter of at most 576 taps"},
        });
    }

    static Plan plan(const Problem& problem, const DeviceFacts& device) {
        if (problem.direction == Direction::backward_weights) {
            return cpu::plan_depthwise_gradient(
                problem, device,
                launch_of("sum_depthwise_gradient", problem, lower_forward(problem), device,
                          max_splits(lower(problem))));
        }
        Plan plan;
        for (const Correlation& phase : lower_to_phases(problem)) {
            plan.launches.push_back(
                launch_of("convolve_depthwise", problem, phase, device, Grid::max_outer_groups));
            append_epilogue_arguments(plan.launches.back().arguments, problem);
        }
        return plan;
    }
};

}  // namespace

extern constexpr Solver cpu_depthwise_solver =
    make_solver<CpuDepthwise>({12, "ConvCpuDepthwise", miopenConvolutionAlgoDirect});

}  // namespace tandem::convolution

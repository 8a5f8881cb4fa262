// Wgrad of a 3x3 convolution by Winograd's F(2x2, 3x3), run backwards. K is far too long for one
// group, so the transforms are launches of their own, with a batched matmul between them
// (kernels_cl/portable/convolution/winograd_wgrad.cl).
#include "core/ops/convolution/portable/register_store.hpp"
#include "core/ops/matmul/nested.hpp"

namespace tandem::kernel {
#include "kernels_cl/portable/convolution/winograd.h"
}

namespace tandem::convolution {

extern const Solver tiled_solver;

namespace {

using kernel::TileTransform;

constexpr int points = 16;

/// Rounded up, so that the matrices are read in whole vectors.
int64_t tile_count(const Correlation& forward) {
    return round_up(forward.images * divide_up(forward.axes[1].output, 2) *
                        divide_up(forward.axes[2].output, 2),
                    4);
}

/// The numbers in all three sets of matrices.
double transformed_count(const Correlation& forward) {
    const auto channels = static_cast<double>(forward.channels);
    return points * (static_cast<double>(tile_count(forward)) * (channels + forward.filters) +
                     channels * forward.filters);
}

TileTransform transform_of(const Correlation& forward, bool is_gradient) {
    const auto& [layers, rows, columns] = forward.axes;
    const View& view = is_gradient ? forward.epilogue.output : forward.input;
    const int channels = is_gradient ? forward.filters : forward.channels;
    return {.source = view,
            .rows = is_gradient ? rows.output : rows.input,
            .columns = is_gradient ? columns.output : columns.input,
            .row_padding = is_gradient ? 0 : rows.padding,
            .column_padding = is_gradient ? 0 : columns.padding,
            .is_gradient = is_gradient,
            .tiles = output_blocks(forward, 2, 2),
            .channels_are_fast = view.inner == 1,
            .fastest = kernel::fast_divmod(view.inner == 1 ? channels : tile_count(forward)),
            .count = static_cast<int>(channels * tile_count(forward))};
}

/// A matrix for each point, of channels by tiles.
Tensor matrices_of(const TileTransform& job, int64_t tiles) {
    const int64_t channels = job.count / tiles;
    if (job.channels_are_fast == 0) return Tensor::packed(miopenFloat, {points, channels, tiles});
    return {miopenFloat,
            {points, channels, tiles},
            {channels, channels > 1 ? 1 : 0, points * channels}};
}

Launch launch_of(std::string_view kernel, const Problem& problem, int64_t threads,
                 std::vector<Argument> arguments) {
    return {ProgramSpec{"kernels_cl/portable/convolution/winograd_wgrad.cl",
                        {{"ELEMENT_TYPE", problem.w.type},
                         {"EPILOGUE_ACTIVATION", miopenActivationPASTHRU}}},
            kernel,
            {TRANSFORMING_THREADS, {divide_up(threads, TRANSFORMING_THREADS), 1, 1}},
            std::move(arguments)};
}

struct WinogradWgrad {
    static Refusal refusal(const Problem& problem, const DeviceFacts& device) {
        // Every candidate counts towards the workspace that a caller is asked for.
        constexpr double most_transformed = 1 << 26;
        if (device.max_group_size < TRANSFORMING_THREADS)
            return "a device with groups of 128 threads";
        if (const Refusal reason = tiled_solver.refusal(problem, device); !reason.empty())
            return reason;
        const Correlation forward = lower_forward(problem);
        // Otherwise the rounding of the transforms is not small beside that of each tap's sum.
        const auto is_mostly_inside = [](const Axis& axis) {
            return axis.taps == 1 || (axis.padding <= 1 && axis.output >= 4);
        };
        return first_unmet({
            {problem.direction == Direction::backward_weights && problem.groups == 1,
             "the weight gradient of one group"},
            {is_unstrided_3x3(forward) && problem.x.rank() == 4,
             "a 2-D 3x3 filter with a stride of 1"},
            {std::ranges::all_of(forward.axes, is_mostly_inside) &&
                 forward.images * position_count(forward) >= 64,
             "padding of at most 1, and at least 64 outputs in a plane of the batch, 4 along each "
             "side"},
            {transformed_count(forward) <= most_transformed && !problem.needs_wide_index(),
             "transformed tensors of at most 256 MB"},
        });
    }

    static bool suits(const Problem& problem, const DeviceFacts& device) {
        // Writing a transformed number and reading it again, in multiply-adds.
        constexpr double transfer_cost = 64;
        const Correlation forward = lower_forward(problem);
        const double pairs = static_cast<double>(forward.channels) * forward.filters;
        const double own = static_cast<double>(points * tile_count(forward)) * pairs +
                           transfer_cost * transformed_count(forward);
        const double plain =
            static_cast<double>(tap_count(forward) * forward.images * position_count(forward)) *
            pairs;
        return device.is_gpu && !register_store::has_matrix_rival(problem, device) && own < plain;
    }

    static Plan plan(const Problem& problem, const DeviceFacts& device, matmul::Nester gemms) {
        const Correlation forward = lower_forward(problem);
        Plan plan;
        const auto place = [&](const Tensor& tensor) {
            return matmul::Located{{temporary_slot, 1, plan.reserve(tensor.bytes())}, tensor};
        };
        const auto transform = [&](Slot source) {
            const TileTransform job = transform_of(forward, source == slot::weights);
            const matmul::Located matrices = place(matrices_of(job, tile_count(forward)));
            plan.launches.push_back(
                launch_of("transform_tiles", problem, job.count,
                          {constant(job), BufferArgument{source}, matrices.buffer}));
            return matrices;
        };
        const matmul::Located x = transform(slot::input);
        const matmul::Located dy = transform(slot::weights);
        const matmul::Located dw =
            place(Tensor::packed(miopenFloat, {points, forward.filters, forward.channels}));
        gemms.append(plan, dy, matmul::transposed(x), dw, device);
        plan.launches.push_back(
            launch_of("transform_to_weights", problem, int64_t{forward.channels} * forward.filters,
                      {constant(lower(problem)), dw.buffer, BufferArgument{slot::input},
                       BufferArgument{slot::weights}}));
        append_epilogue_arguments(plan.launches.back().arguments, problem);
        return plan;
    }
};

}  // namespace

extern constexpr Solver winograd_wgrad_solver = matmul::make_nesting_solver<WinogradWgrad>(
    {27, "ConvWinogradWeights", miopenConvolutionAlgoWinograd});

}  // namespace tandem::convolution

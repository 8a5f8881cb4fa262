// Winograd's F(2x2, 3x3) in one kernel (kernels_cl/portable/convolution/winograd.cl): for 3x3
// filters, and for any other as a sum of 3x3 subfilters.
#include "core/ops/convolution/portable/register_store.hpp"

namespace tandem::kernel {
#include "kernels_cl/portable/convolution/winograd.h"
}

namespace tandem::convolution {
namespace {

/// Three taps that lie a stride apart read consecutive outputs' inputs, and so form a subfilter.
int64_t subfilters_along(const Axis& axis) {
    const int64_t block = 3L * axis.stride;
    return axis.taps / block * axis.stride + std::min<int64_t>(axis.taps % block, axis.stride);
}

kernel::Winograd layout_of(const Correlation& shape) {
    const auto& [layers, rows, columns] = shape.axes;
    const bool channels_are_neighbours = shape.input.inner == 1;
    const IndexShape k = index_shape(
        shape.channels, {layers.taps, subfilters_along(rows), subfilters_along(columns)},
        channels_are_neighbours);
    return {.tiles = output_blocks(shape, 2, 2),
            .k = k,
            .strides = {kernel::fast_divmod(1), kernel::fast_divmod(rows.stride),
                        kernel::fast_divmod(columns.stride)},
            .filter_tiles = kernel::fast_divmod(divide_up(shape.filters, GROUP_FILTERS)),
            .steps = static_cast<int>(divide_up(std::max(k.count, 1), STEP_K)),
            .channels_are_neighbours = channels_are_neighbours};
}

int64_t transformed_bytes(const Correlation& shape) {
    return int64_t{layout_of(shape).steps} * STEP_K * round_up(shape.filters, GROUP_FILTERS) *
           shape.groups * POINTS * size_of(miopenFloat);
}

int64_t tile_groups(const kernel::Winograd& layout) {
    return divide_up(layout.tiles.count, GROUP_TILES) * layout.filter_tiles.value;
}

void append_phase(Plan& plan, const Problem& problem, const DeviceFacts& device,
                  const Correlation& shape, bool has_subfilters) {
    const kernel::Winograd layout = layout_of(shape);
    const ProgramSpec program = register_store::program(
        "kernels_cl/portable/convolution/winograd.cl", problem, device,
        {.along_second = false, .width = 1},
        {{"HAS_SUBFILTERS", has_subfilters}, promotion_for(layout.k.count)});
    // The phases run one after another, so they share the temporary memory.
    Plan alone;
    const BufferArgument transformed =
        gemm::reserve_packed(problem.has_packed_weights ? plan : alone, transformed_bytes(shape),
                             problem.has_packed_weights);
    plan.temporary_bytes = std::max(plan.temporary_bytes, alone.temporary_bytes);
    kernel::Winograd of_weights = layout;
    of_weights.tiles = {};
    const int64_t blocks = int64_t{layout.steps} * layout.filter_tiles.value;
    plan.launches.push_back(
        {program,
         "transform_weights",
         {WINOGRAD_THREADS, {blocks, shape.groups, GROUP_FILTERS / TRANSFORM_FILTERS}},
         {constant(weights_alone(shape)), constant(of_weights), BufferArgument{slot::weights},
          transformed}});
    plan.launches.back().is_set_up = problem.has_packed_weights;
    Launch launch{program,
                  "convolve_winograd",
                  {WINOGRAD_THREADS, {tile_groups(layout), shape.groups, 1}},
                  {constant(shape), constant(layout), BufferArgument{slot::input},
                   BufferArgument{slot::weights}, transformed}};
    append_epilogue_arguments(launch.arguments, problem);
    plan.launches.push_back(std::move(launch));
}

template <bool has_subfilters>
struct Winograd {
    static Refusal refusal(const Problem& problem, const DeviceFacts& device) {
        constexpr int64_t local_bytes = 48L * 1024;
        if (device.max_group_size < WINOGRAD_THREADS || device.local_bytes < local_bytes)
            return "a device with groups of 256 threads and 48 KB of local memory";
        if (const Refusal reason = register_store::refusal(problem, device); !reason.empty())
            return reason;
        if (problem.direction == Direction::backward_weights)
            return "a forward pass or a data gradient";

        const std::vector<Correlation> phases = lower_to_phases(problem);
        for (const Correlation& shape : phases) {
            const auto& [layers, rows, columns] = shape.axes;
            const Refusal reason = first_unmet({
                {rows.dilation == 1 && columns.dilation == 1, "no dilation in the last two axes"},
                {windows_meet_input(shape), "less padding than the filter is long"},
                // With fewer, the rounding of the transforms is not small beside that of the sum.
                {shape.channels >= 3, "at least 3 channels in a group"},
                {transformed_bytes(shape) <= Plan::max_scratch_bytes,
                 "transformed weights of at most 64 MB"},
            });
            if (!reason.empty()) return reason;
        }
        return first_unmet({{has_subfilters || is_unstrided_3x3(lower(problem)),
                             "a 3x3 filter with a stride of 1"}});
    }

    /// Whether Winograd saves multiplications, after its overhanging tiles and subfilters.
    static bool suits(const Problem& problem, const DeviceFacts& device) {
        // Transforms make each multiplication this much dearer.
        constexpr double transform_overhead = 1.1;
        const Correlation shape = lower_to_phases(problem).front();
        const kernel::Winograd layout = layout_of(shape);
        const int64_t groups =
            std::max<int64_t>(tile_groups(layout) * shape.groups, device.compute_units);
        const double own = static_cast<double>(groups) * GROUP_TILES * GROUP_FILTERS * POINTS *
                           STEP_K * (layout.steps + 2);
        const double plain = static_cast<double>(position_count(shape) * shape.images) *
                             shape.groups * shape.filters *
                             static_cast<double>(tap_count(shape) * shape.channels);
        return register_store::has_enough_registers(device) &&
               !register_store::has_matrix_rival(problem, device) &&
               own * transform_overhead < plain;
    }

    static Plan plan(const Problem& problem, const DeviceFacts& device) {
        Plan plan;
        // lower_to_phases merges axes, and would make 1x9 of a 3x3 filter that spans its image.
        for (const Correlation& phase :
             has_subfilters ? lower_to_phases(problem) : std::vector{lower(problem)})
            append_phase(plan, problem, device, phase, has_subfilters || !device.is_gpu);
        return plan;
    }
};

}  // namespace

extern constexpr Solver winograd_3x3_solver =
    make_solver<Winograd<false>>({22, "ConvWinograd3x3", miopenConvolutionAlgoWinograd});
extern constexpr Solver winograd_rxs_solver =
    make_solver<Winograd<true>>({23, "ConvWinogradRxS", miopenConvolutionAlgoWinograd});

}  // namespace tandem::convolution

// Depthwise convolution on a GPU, in all three directions
// (kernels_cl/portable/convolution/depthwise_strip.cl).
#include "core/ops/convolution/portable/register_store.hpp"

namespace tandem::kernel {
#include "kernels_cl/portable/convolution/depthwise.h"
}

namespace tandem::convolution {
namespace {

struct Strips {
    int length;
    int groups_per_unit;  ///< At most. Fewer groups each take more strips.
};

/// Channels are read as vectors where both tensors have them contiguous and aligned.
int vector_width(const Correlation& shape) {
    const auto has_vectors = [&](const View& view) {
        const auto is_aligned = [](int64_t stride) { return stride % register_store::width == 0; };
        return view.group == 1 && is_aligned(shape.groups) && is_aligned(view.offset) &&
               is_aligned(view.outer) && std::ranges::all_of(view.spatial, is_aligned);
    };
    return has_vectors(shape.input) && has_vectors(shape.epilogue.output) ? register_store::width
                                                                          : 1;
}

/// The floats of local memory that hold a group's weights. A large filter gives up groups for them.
constexpr int most_staged_weights = 7680;
int staged_weights(const Correlation& shape) {
    return tap_count(shape) > 200 ? most_staged_weights : 3200;
}

/// A group's vectors of channels: enough to coalesce, and such a number that few are left over.
int64_t vectors_per_group(const Correlation& shape, bool stages_weights) {
    constexpr int max_vectors = 16;
    if (shape.input.group != 1) return 1;
    const int width = vector_width(shape);
    const int64_t staged = staged_weights(shape) / width / std::max<int64_t>(tap_count(shape), 1);
    const int64_t vectors = shape.groups / width;
    return even_part(vectors,
                     stages_weights ? std::clamp<int64_t>(staged, 1, max_vectors) : max_vectors);
}

kernel::DepthwiseLayout layout_of(const Correlation& shape, int length, bool is_wgrad) {
    const int tap_block = is_wgrad ? TAP_BLOCK : 1;
    const auto& [layers, rows, columns] = shape.axes;
    const int64_t vectors = vectors_per_group(shape, /*stages_weights=*/!is_wgrad);
    return {.strips = output_blocks(shape, length, 1),
            .vectors = kernel::fast_divmod(vectors),
            .strips_per_group = static_cast<int>(DEPTHWISE_THREADS / vectors),
            .taps = index_shape(1, {layers.taps, divide_up(rows.taps, tap_block),
                                    divide_up(columns.taps, tap_block)})};
}

/// Every group loops the same number of times, as nearly as can be.
Grid grid_of(const Correlation& shape, const kernel::DepthwiseLayout& layout, int64_t tap_blocks,
             int64_t most_groups) {
    const int64_t channel_groups =
        divide_up(shape.groups, layout.vectors.value * vector_width(shape));
    const int64_t batches = divide_up(layout.strips.count, layout.strips_per_group);
    const int64_t strip_groups = std::max<int64_t>(most_groups / channel_groups / tap_blocks, 1);
    return {DEPTHWISE_THREADS, {even_part(batches, strip_groups), channel_groups, tap_blocks}};
}

ProgramSpec program_of(std::string_view file, const Problem& problem, const DeviceFacts& device,
                       const Correlation& shape, int length, int64_t additions) {
    const auto& [layers, rows, columns] = shape.axes;
    const bool is_one_block =
        layers.taps == 1 && rows.taps == TAP_BLOCK && columns.taps == TAP_BLOCK;
    return register_store::program(file, problem, device,
                                   {.along_second = true, .width = vector_width(shape)},
                                   {{"STRIP", length},
                                    {"STRIP_STRIDE", length > 1 ? rows.stride : 1},
                                    {"ONE_BLOCK", is_one_block && device.is_gpu},
                                    promotion_for(additions)});
}

/// Long strips save loads, as long as their windows overlap and there are threads enough.
std::vector<Strips> strip_choices(const Correlation& shape, const DeviceFacts& device,
                                  std::initializer_list<int> groups_per_unit) {
    const Axis& rows = shape.axes[1];
    std::vector<int> lengths{1};
    if (rows.dilation == 1 && rows.stride <= 2) lengths = {7, 4};
    const int64_t threads =
        position_count(shape) * shape.images * shape.groups / vector_width(shape);
    const bool is_small = threads / lengths.front() < 2L * DEPTHWISE_THREADS * device.compute_units;
    if (is_small || rows.stride == 2 || round_up(rows.output, 7) * 5 > round_up(rows.output, 4) * 6)
        std::ranges::reverse(lengths);

    std::vector<Strips> list;
    for (const int groups : groups_per_unit) {
        for (const int length : lengths) list.push_back({length, groups});
    }
    return list;
}

Plan fprop_plan(const Problem& problem, const DeviceFacts& device, const Strips& strips) {
    Plan plan;
    for (const Correlation& shape : lower_to_phases(problem)) {
        const kernel::DepthwiseLayout layout = layout_of(shape, strips.length, false);
        const int alignment = vector_width(shape) * size_of(problem.w.type);
        Launch launch{
            program_of("kernels_cl/portable/convolution/depthwise.cl", problem, device, shape,
                       strips.length, tap_count(shape)),
            "convolve_depthwise",
            grid_of(shape, layout, 1, int64_t{strips.groups_per_unit} * device.compute_units),
            {constant(shape), constant(layout), BufferArgument{slot::input, alignment},
             BufferArgument{slot::weights}}};
        launch.program.define({{"STAGED_WEIGHTS", staged_weights(shape)}});
        append_epilogue_arguments(launch.arguments, problem, alignment);
        plan.launches.push_back(std::move(launch));
    }
    return plan;
}

Plan wgrad_plan(const Problem& problem, const DeviceFacts& device, const Strips& strips) {
    const Correlation shape = lower_forward(problem);
    const kernel::DepthwiseLayout layout = layout_of(shape, strips.length, true);
    const int alignment = vector_width(shape) * size_of(problem.w.type);
    const Correlation gradient = lower(problem);
    Grid grid = grid_of(shape, layout, layout.taps.count,
                        int64_t{strips.groups_per_unit} * device.compute_units);
    grid.groups[0] = std::min<int64_t>(grid.groups[0], max_splits(gradient));
    const int64_t own_strips =
        divide_up(layout.strips.count, grid.groups[0] * layout.strips_per_group);

    return with_reduction(
        {program_of("kernels_cl/portable/convolution/depthwise_wgrad.cl", problem, device, shape,
                    strips.length, own_strips * strips.length),
         "depthwise_wgrad",
         grid,
         {constant(shape), constant(layout), BufferArgument{slot::input, alignment},
          BufferArgument{slot::weights, alignment}}},
        problem, device);
}

template <bool is_wgrad>
struct Depthwise {
    static Refusal refusal(const Problem& problem, const DeviceFacts& device) {
        const Refusal of_store = register_store::refusal(problem, device);
        const int64_t weights = problem.w.element_count();
        return first_unmet({
            {of_store.empty(), of_store},
            {is_depthwise(problem), "one channel and one filter in each of several groups"},
            {weights / problem.groups * register_store::width <= most_staged_weights,
             "a filter of at most 1920 taps"},
            {(problem.direction == Direction::backward_weights) == is_wgrad,
             is_wgrad ? "a weight gradient" : "a forward pass or a data gradient"},
            {!is_wgrad || weights * size_of(miopenFloat) <= Plan::max_scratch_bytes,
             "fewer than 2^24 weights"},
        });
    }

    static bool suits(const Problem& /*problem*/, const DeviceFacts& device) {
        return device.is_gpu;
    }

    static std::vector<Strips> configs(const Problem& problem, const DeviceFacts& device) {
        // A thread that loads single elements has few on their way, so more groups are needed.
        const Correlation shape =
            is_wgrad ? lower_forward(problem) : lower_to_phases(problem).front();
        if (shape.input.group != 1)
            return is_wgrad ? strip_choices(shape, device, {8, 4, 2})
                            : strip_choices(shape, device, {64, 12, 4});
        return is_wgrad ? strip_choices(shape, device, {4, 2, 8})
                        : strip_choices(shape, device, {4, 12, 64});
    }

    static constexpr auto plan = is_wgrad ? wgrad_plan : fprop_plan;
};

}  // namespace

extern constexpr Solver depthwise_solver =
    make_solver<Depthwise<false>>({24, "ConvDepthwise", miopenConvolutionAlgoDirect});
extern constexpr Solver depthwise_wgrad_solver =
    make_solver<Depthwise<true>>({25, "ConvDepthwiseWeights", miopenConvolutionAlgoDirect});

}  // namespace tandem::convolution

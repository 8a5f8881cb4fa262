// Depthwise convolution in NCHW on a GPU, in all three directions, and groups of a few channels too
// (kernels_cl/portable/convolution/depthwise_nchw/window.cl).
#include <numeric>

#include "core/ops/convolution/portable/register_store.hpp"
#include "core/ops/convolution/portable/transposed.hpp"

namespace tandem::convolution {
namespace {

constexpr int threads = 128;
constexpr int vector_bytes = 16;
/// The most taps of a step, for each of which a thread has a register.
constexpr int most_taps = 49;

/// A thread's block of outputs.
struct BlockConfig {
    int rows;
    int columns;
};

Correlation lowered(const Problem& problem) {
    const bool is_wgrad = problem.direction == Direction::backward_weights;
    Correlation shape = is_wgrad ? lower_forward(problem) : lower(problem);
    merge_axes(shape);
    return shape;
}

bool has_rows(const Correlation& shape) {
    return shape.input.spatial[2] == 1 && shape.epilogue.output.spatial[2] == 1;
}

/// The problem as the kernels see it, with x and y copied to NCHW if they lie otherwise.
Problem in_nchw(Problem problem) {
    if (has_rows(lowered(problem))) return problem;
    problem.x = channels_first(problem.x);
    problem.y = channels_first(problem.y);
    return problem;
}

/// The elements of the widest aligned access, to rows that are cut into parts of so many.
int vector_width(const Correlation& shape, const View& view, int row, int part) {
    const int64_t all =
        view.offset | view.group | view.outer | view.inner | view.spatial[0] | view.spatial[1];
    const int most = vector_bytes / size_of(static_cast<DataType>(shape.input_type));
    return static_cast<int>(std::gcd(all | row | part, most));
}

/// A block's view of an axis: `input` is the length of its window, which starts `lead` elements
/// before the block's own.
Axis within_block(Axis axis, int outputs, int lead) {
    axis.output = outputs;
    axis.padding -= lead * axis.input_dilation;
    const int last = (outputs - 1) * axis.stride - axis.padding + (axis.taps - 1) * axis.dilation;
    axis.input = std::max(last, 0) / axis.input_dilation + 1;
    return axis;
}

/// A configuration worked out for a problem.
struct Design {
    Design(const Correlation& of_problem, const BlockConfig& config) : shape(of_problem) {
        const auto& [layers, down, across] = shape.axes;
        const int own_columns = config.columns * across.stride / across.input_dilation;
        input_width = vector_width(shape, shape.input, across.input, own_columns);
        output_width = vector_width(shape, shape.epilogue.output, across.output, config.columns);
        const int left = std::max(across.padding, 0) / across.input_dilation;
        const int right = within_block(across, config.columns, 0).input - own_columns;
        const auto halo = static_cast<unsigned>(std::max({left, right, 1}));
        halo_width = std::min(input_width, static_cast<int>(std::bit_ceil(halo)));
        lead = static_cast<int>(round_up(left, halo_width));
        columns = within_block(across, config.columns, lead);

        Axis unrolled = down;
        unrolled.padding = down.padding & (down.input_dilation - 1);
        if (down.taps * across.taps > most_taps) unrolled.taps = 1;
        rows = within_block(unrolled, config.rows, 0);
        steps = index_shape(shape.channels, {layers.taps, down.taps / rows.taps, 1});
    }

    [[nodiscard]] int64_t blocks_of_filter() const {
        return int64_t{shape.images} * shape.axes[0].output *
               divide_up(shape.axes[1].output, rows.output) *
               divide_up(shape.axes[2].output, columns.output);
    }
    [[nodiscard]] bool has_short_blocks() const { return shape.axes[1].output % rows.output != 0; }
    [[nodiscard]] int filters() const { return shape.groups * shape.filters; }
    [[nodiscard]] int64_t blocks() const { return blocks_of_filter() * filters(); }

    /// In instructions, with the costs fitted to an H200.
    [[nodiscard]] double estimated_time(const DeviceFacts& device, bool is_wgrad) const {
        constexpr double blocks_that_fill_unit = 400;
        constexpr double for_each_block = 100;
        constexpr double for_each_weight = 6;
        // Unless a block's row is one vector, a wave's access takes only parts of its sectors,
        // which hurts a store far more than a load.
        const auto accesses = [](double vectors, double each, double for_each_other) {
            return vectors * each * (1 + for_each_other * (vectors - 1));
        };
        const int own_columns = columns.output * columns.stride / columns.input_dilation;
        const double halo_loads =
            std::max(columns.input - own_columns, 0) / static_cast<double>(halo_width);
        const double row = 1.5 * columns.input + accesses(1.0 * own_columns / input_width, 2, 0.7) +
                           (is_wgrad ? 5 : 1.25) * halo_loads;
        const double outputs =
            rows.output * (columns.output +
                           accesses(1.0 * columns.output / output_width, 16, is_wgrad ? 0 : 1.5));
        const double taps = rows.taps * columns.taps;
        const double products =
            taps * rows.output * columns.output / (rows.input_dilation * columns.input_dilation);
        const double step =
            products + rows.input * row + (is_wgrad ? outputs : for_each_weight * taps);
        const double checking = is_wgrad && has_short_blocks() ? 1.2 : 1;
        return (steps.count * step * checking + (is_wgrad ? 0 : outputs) + for_each_block) *
               (static_cast<double>(blocks()) / device.compute_units + blocks_that_fill_unit);
    }

    /// With the definitions for window.cl, and the first argument.
    [[nodiscard]] Launch launch(std::string_view file, std::string_view kernel,
                                const Problem& problem, const DeviceFacts& device) const {
        ProgramSpec program = register_store::program(file, problem, device, {false, output_width});
        program.define({{"WINDOW_H", rows.input},
                        {"WINDOW_W", columns.input},
                        {"TAPS_H", rows.taps},
                        {"TAPS_W", columns.taps},
                        {"BLOCK_H", rows.output},
                        {"BLOCK_W", columns.output},
                        {"STRIDE_H", rows.stride},
                        {"STRIDE_W", columns.stride},
                        {"DILATION_H", rows.dilation},
                        {"DILATION_W", columns.dilation},
                        {"PADDING_H", rows.padding},
                        {"PADDING_W", columns.padding},
                        {"INPUT_DILATION_H", rows.input_dilation},
                        {"INPUT_DILATION_W", columns.input_dilation},
                        {"LEAD", lead},
                        {"INPUT_WIDTH", input_width},
                        {"HALO_WIDTH", halo_width},
                        {"THREADS", threads},
                        {"HOLDS_BACK_NEXT", 1}});
        return {.program = std::move(program),
                .kernel = kernel,
                .arguments = {constant(shape)},
                .is_dependent_launch = true};
    }

    Correlation shape;
    Axis rows{};
    Axis columns{};
    IndexShape steps{};
    int lead;
    int input_width;
    int halo_width;
    int output_width;
};

Plan fprop_plan(const Problem& problem, const DeviceFacts& device, const BlockConfig& config) {
    const Design design(lowered(problem), config);
    const int bytes = size_of(problem.w.type);
    IndexShape blocks = output_blocks(design.shape, config.rows, config.columns);
    blocks.count *= design.filters();
    Launch launch = design.launch("kernels_cl/portable/convolution/depthwise_nchw/fprop.cl",
                                  "convolve_depthwise_nchw", problem, device);
    launch.grid = {threads, {divide_up(blocks.count, threads), 1, 1}};
    launch.program.define({{"IS_ONE_STEP", design.steps.count == 1},
                           promotion_for(tap_count(design.shape) * design.shape.channels)});
    if (problem.epilogue.activation == miopenActivationPASTHRU)
        launch.program.define({{"EPILOGUE_ACTIVATION", miopenActivationPASTHRU}});
    launch.arguments.insert(
        launch.arguments.end(),
        {constant(blocks), constant(design.steps),
         constant(kernel::fast_divmod(design.shape.filters)),
         constant(kernel::fast_divmod(design.shape.groups)),
         BufferArgument{slot::input, design.input_width * bytes}, BufferArgument{slot::weights}});
    append_epilogue_arguments(launch.arguments, problem, design.output_width * bytes);
    return {.launches = {std::move(launch)}};
}

Plan wgrad_plan(const Problem& problem, const DeviceFacts& device, const BlockConfig& config) {
    constexpr int64_t groups_per_unit = 16;
    constexpr int64_t least_turns = 4;
    const Design design(lowered(problem), config);
    const int bytes = size_of(problem.w.type);
    const int64_t turns = divide_up(design.blocks_of_filter(), threads);
    const int64_t unsplit = int64_t{design.filters()} * design.steps.count;
    const int64_t wanted =
        std::max(std::min(groups_per_unit * device.compute_units / unsplit, turns / least_turns),
                 divide_up(2 * device.compute_units, unsplit));
    const int64_t own_turns =
        divide_up(turns, std::min<int64_t>(wanted, max_splits(lower(problem))));
    Launch launch = design.launch("kernels_cl/portable/convolution/depthwise_nchw/wgrad.cl",
                                  "depthwise_nchw_wgrad", problem, device);
    launch.grid = {threads, {divide_up(turns, own_turns), design.filters(), design.steps.count}};
    launch.program.define({{"HAS_SHORT_BLOCKS", design.has_short_blocks()},
                           promotion_for(own_turns * config.rows * config.columns)});
    launch.arguments.insert(
        launch.arguments.end(),
        {constant(output_blocks(design.shape, config.rows, config.columns)), constant(design.steps),
         BufferArgument{slot::input, design.input_width * bytes},
         BufferArgument{slot::weights, design.output_width * bytes}});
    return with_reduction(std::move(launch), problem, device);
}

/// In NHWC, the other solvers' halos grow with the filter, and ConvNarrow's tiles are mostly zeros
/// for a channel with several filters.
bool repays_copies(const Problem& problem) {
    const Correlation forward = lower_forward(problem);
    const int64_t taps = int64_t{forward.axes[1].taps} * forward.axes[2].taps;
    return forward.channels == 1 && taps >= (forward.filters > 1 ? 5 * 5 : 11 * 11);
}

template <bool is_wgrad>
struct DepthwiseNchw {
    static Refusal refusal(const Problem& problem, const DeviceFacts& device) {
        constexpr int most_channels = 4;
        constexpr int longest_reach = 64;
        if (!device.is_gpu) return "a device that is a GPU";
        if (const Refusal of_store = register_store::refusal(problem, device); !of_store.empty())
            return of_store;
        const Correlation shape = lowered(in_nchw(problem));
        const auto& [layers, rows, columns] = shape.axes;
        const auto is_short = [](const Axis& axis) {
            return std::max(axis.stride, axis.input_dilation) <= 2 &&
                   std::abs(axis.padding) < longest_reach &&
                   int64_t{axis.taps} * axis.dilation <= longest_reach;
        };
        const Refusal reason = first_unmet({
            {(problem.direction == Direction::backward_weights) == is_wgrad,
             is_wgrad ? "a weight gradient" : "a forward pass or a data gradient"},
            {shape.groups > 1 && std::max(shape.channels, shape.filters) <= most_channels &&
                 shape.groups * shape.filters <= Grid::max_outer_groups,
             "several groups of at most 4 channels and filters, and at most 65535 filters in all"},
            {has_rows(shape), "rows of more than one element"},
            {has_rows(lowered(problem)) ||
                 (repays_copies(problem) &&
                  (is_wgrad || (problem.epilogue.steps() & ADDEND_STEPS) == 0)),
             "the channels first, or else a large filter, no residual and a beta of 0"},
            {std::ranges::all_of(shape.axes, is_short) && columns.taps <= most_taps &&
                 (rows.input_dilation == 1 || rows.taps * columns.taps <= most_taps),
             "strides of at most 2, and at most 49 taps in a row, which reach over at most 64"},
            {problem.w.element_count() <= 1 << 24, "at most 2^24 weights"},
        });
        if (!reason.empty()) return reason;
        return configs(problem, device).empty() ? "fewer than 2^30 blocks of 32 outputs" : "";
    }

    static bool suits(const Problem& /*problem*/, const DeviceFacts& device) {
        return register_store::has_enough_registers(device);
    }

    static std::vector<BlockConfig> configs(const Problem& problem, const DeviceFacts& device) {
        constexpr int most_outputs = 32;
        const Correlation shape = lowered(in_nchw(problem));
        const auto& [layers, down, across] = shape.axes;
        std::vector<std::pair<double, BlockConfig>> ranked;
        for (const int rows : {1, 2, 4, 7, 8}) {
            for (const int columns : {1, 2, 4, 7, 8}) {
                const bool has_whole_phases =
                    rows % down.input_dilation == 0 && columns % across.input_dilation == 0;
                if (!has_whole_phases || rows * columns > most_outputs ||
                    (is_wgrad && across.output % columns != 0))
                    continue;
                const BlockConfig config{rows, columns};
                const Design design(shape, config);
                if (design.blocks() <= kernel::max_narrow_index / 2)
                    ranked.emplace_back(design.estimated_time(device, is_wgrad), config);
            }
        }
        return gemm::likeliest(std::move(ranked));
    }

    static Plan plan(const Problem& problem, const DeviceFacts& device, const BlockConfig& config) {
        const Problem copied = in_nchw(problem);
        return with_copies((is_wgrad ? wgrad_plan : fprop_plan)(copied, device, config), problem,
                           copied, device);
    }
};

constexpr auto algorithm = miopenConvolutionAlgoDirect;

}  // namespace

extern constexpr Solver depthwise_nchw_solver =
    make_solver<DepthwiseNchw<false>>({30, "ConvDepthwisePlanes", algorithm});
extern constexpr Solver depthwise_nchw_wgrad_solver =
    make_solver<DepthwiseNchw<true>>({31, "ConvDepthwisePlaneWeights", algorithm});

}  // namespace tandem::convolution

// The weight gradient on Hopper's tensor cores and TMA. It works on the shape of the
// forward convolution, so that x is packed, tma and shared just as it is there.
#include <utility>

#include "core/ops/convolution/nvidia/hopper/wgrad/design.hpp"
#include "core/ops/convolution/nvidia/hopper/wgrad/partials.hpp"

namespace tandem::convolution {
namespace {

using namespace hopper;

/// The configurations of each shape of tile, as yet unsplit.
std::vector<WeightsConfig> tile_configs(const GradientOperands& operands) {
    const Correlation& shape = operands.shape;
    const int copies = operands.is_copied() ? 1 : 0;
    // With a fourth warpgroup, the assembler finds too few registers for the widest product.
    const int64_t most_columns =
        std::min<int64_t>(operands.is_copied() ? 192 : 256,
                          tap_count(shape) * round_up(shape.channels, CHUNK_COLUMNS));
    std::vector<WeightsConfig> configs;
    for (int blocks = shape.filters > BLOCK_FILTERS ? 2 : 1; blocks > 0; --blocks) {
        for (int columns = 64; columns <= most_columns; columns += 64) {
            for (const int lines : {1, 2})
                configs.push_back(
                    {columns, blocks, lines * line_elements(operands.input.type), 0, 1, copies});
            // The taps of a column must be those of one warpgroup, or of the two.
            const int served = shape.axes[height].taps * CHUNK_COLUMNS;
            if (!column_reach(shape) ||
                (columns != served && (blocks > 1 || CONSUMERS * columns != served)))
                continue;
            // Seven rows fit the images of many networks, where a power of two would be short.
            for (const int points : {64, 7 * 16, 128})
                configs.push_back({columns, blocks, points, 1, 1, copies});
        }
    }
    return configs;
}

/// Adds each configuration that fits, with each of its likely splits.
void add_estimates(std::vector<std::pair<double, WeightsConfig>>& estimates, const Problem& problem,
                   const GradientOperands& operands, const DeviceFacts& device) {
    for (WeightsConfig config : tile_configs(operands)) {
        const std::optional<Box> box =
            operands.box(config.box_points, reach_of(operands.shape, config));
        if (!box) continue;
        const WeightsDesign whole(operands, config, *box);
        if (!whole.layout(device)) continue;
        for (const int splits : likely_splits(problem, whole.tiling.tiles.count,
                                              whole.tiling.boxes.grid.count, device)) {
            config.splits = splits;
            estimates.emplace_back(
                WeightsDesign(operands, config, *box).estimated_cycles(problem, device), config);
        }
    }
}

/// Whether each two channels are an aligned pair in the result.
bool stores_pairs(const kernel::Packing& result) {
    const View& view = result.source;
    const int64_t all = view.offset | view.outer | view.spatial[0] | view.spatial[height] |
                        view.spatial[width] | result.planes.value;
    return view.inner == 1 && all % 2 == 0;
}

/// Appends what a loader needs to fetch a tensor's boxes, and any launch that packs it.
void append_source(Launch& launch, Plan& plan, const MappedTensor& tensor, const Box& box,
                   const Spatial& steps) {
    const int element_bytes = size_of(tensor.type);
    if (tensor.copied) {
        launch.arguments.emplace_back(
            BufferArgument{tensor.slot, tensor.copied->width * element_bytes});
        launch.arguments.emplace_back(constant(tensor.copied->tensor));
    } else {
        launch.arguments.emplace_back(tensor.map(plan, box, steps, CHUNK_COLUMNS * element_bytes));
    }
}

WeightsDesign design_of(const GradientOperands& operands, const WeightsConfig& config) {
    return {operands, config, *operands.box(config.box_points, reach_of(operands.shape, config))};
}

/// As yet without its epilogue's arguments. Appends the launches that must come before it.
Launch product_launch(Plan& plan, const Problem& problem, const GradientOperands& operands,
                      const WeightsConfig& config, const DeviceFacts& device) {
    const Correlation& shape = operands.shape;
    WeightsDesign design = design_of(operands, config);
    kernel::HopperTiling& tiling = design.tiling;
    tiling.partials_per_split = static_cast<int>(problem.w.element_count());
    tiling.layout = *design.layout(device);

    Launch launch = launch_of(
        {"kernels_cl/nvidia/hopper/convolution/wgrad/kernel.cl"}, "convolve_hopper_weights",
        {config.columns, design.tile.step_mmas, tiling.tiles.count,
         divide_up(tiling.boxes.grid.count, config.splits), operands.is_copied() ? 2 : 1},
        device);
    launch.program.define({{"A_TRANSPOSED", operands.gradient.lines == Lines::along_inner},
                           {"B_TRANSPOSED", operands.input.lines == Lines::along_inner},
                           {"GRADIENT_COPY_WIDTH", operands.gradient.copy_width()},
                           {"INPUT_COPY_WIDTH", operands.input.copy_width()}});
    append_source(launch, plan, operands.input, design.patch, spatial_of(shape, &Axis::stride));
    append_source(launch, plan, operands.gradient, design.box, {1, 1, 1});
    launch.arguments.insert(launch.arguments.end(), {constant(shape), constant(tiling),
                                                     constant(operands.weights_packing())});
    return launch;
}

struct HopperWeights {
    using Problem = convolution::Problem;
    using Config = WeightsConfig;

    static Refusal refusal(const Problem& problem, const DeviceFacts& device) {
        if (const Refusal reason = common_refusal(problem, device); !reason.empty()) return reason;
        if (problem.direction != Direction::backward_weights) return "the weight gradient";
        // Threads copy only what would otherwise be packed, so the limits of packing also keep
        // their offsets within 32 bits.
        const GradientOperands operands(lower_forward(problem), problem.w.type, false);
        const bool packs = operands.input.packing || operands.gradient.packing;
        const View& weights = operands.weights_packing().source;
        return first_unmet({
            {is_16_bit(problem.w.type) || operands.lie_along_width(),
             "16-bit data, or a 1x1 filter on wide images with their channels first"},
            {has_small_steps(operands.shape), "strides of at most 8"},
            {weights.offset +
                     std::max(weights.outer * operands.shape.filters, problem.w.element_count()) <=
                 kernel::max_narrow_index / 2,
             "weights within the first 2^30 elements of their buffer"},
            {!packs || (!problem.needs_wide_index() && operands.input.fits_packing()),
             "at most 2^30 elements in a tensor, or the channels last in multiples of 8"},
        });
    }

    static std::vector<Config> configs(const Problem& problem, const DeviceFacts& device) {
        std::vector<std::pair<double, Config>> estimates;
        for (const bool copies : {false, true}) {
            const GradientOperands operands(lower_forward(problem), problem.w.type, copies);
            if (operands.is_copied() == copies)
                add_estimates(estimates, problem, operands, device_for(operands, device));
        }
        return likeliest(std::move(estimates));
    }

    static Plan plan(const Problem& problem, const DeviceFacts& device, const Config& config) {
        const PartialWeights partials(problem, config.splits);
        Plan plan;
        Correlation forward = lower_forward(problem);
        const GradientOperands unsplit(forward, problem.w.type, config.copies != 0);
        const WeightsDesign design = design_of(unsplit, config);
        const bool is_split = design.has_partial_sums(problem);
        if (is_split) {
            forward.weights = partials.view();
            plan.reserve(problem.w.element_count() * config.splits * size_of(miopenFloat));
        }
        const GradientOperands operands(forward, problem.w.type, config.copies != 0);
        Launch launch =
            product_launch(plan, problem, operands, config, device_for(operands, device));
        append_epilogue(launch, problem.w.type, lower(problem).epilogue, is_split,
                        stores_pairs(operands.weights_packing()) ? 2 : 1);
        plan.launches.push_back(std::move(launch));
        if (is_split) partials.append_sum(plan, problem, device, design.overhangs);
        return plan;
    }
};

}  // namespace

extern constexpr Solver hopper_weights_solver =
    make_solver<HopperWeights>({5, "ConvHopperWeights", miopenConvolutionAlgoImplicitGEMM});

}  // namespace tandem::convolution

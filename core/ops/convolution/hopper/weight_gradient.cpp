// The weight gradient on Hopper's tensor cores and copy engine. It works on the shape of the
// forward convolution, so that x is packed, boxed and shared just as it is there.
#include <utility>

#include "core/ops/convolution/finish.hpp"
#include "core/ops/convolution/hopper/pipeline.hpp"
#include "core/ops/convolution/solvers.hpp"

namespace tandem::convolution {
namespace {

using namespace hopper;

struct WeightsConfig {
    int columns;
    int filter_blocks;
    int box_points;
    int patch_serves_column;
    int splits;
};

struct GradientOperands : Operands {
    GradientOperands(const Correlation& forward, DataType type)
        : Operands(forward, type, Sum::over_positions), gradient(output_gradient(slot::weights)) {}

    [[nodiscard]] std::optional<Box> box(int points, int reach) const {
        if (input.lines != Lines::along_width && gradient.lines != Lines::along_width) {
            return best_box(shape, {.points = points, .exact = true, .reach = reach});
        }
        const int line = line_elements(input.type);
        return points == line ? std::optional(Box{{1, 1, line}, 1}) : std::nullopt;
    }

    /// The tensor cores cannot transpose TF32, so its lines must run along the sum.
    [[nodiscard]] bool lie_along_width() const {
        return input.lines == Lines::along_width && gradient.lines == Lines::along_width;
    }

    MappedTensor gradient;
};

/// An unsplit product has them too if dw has its taps last: straight from the registers, each
/// weight would be a write of its own. They leave half of the scratch memory to packed copies.
bool has_partial_sums(const Problem& problem, int64_t splits) {
    const Correlation forward = lower_forward(problem);
    const bool scatters = forward.weights.inner > 1 && tap_count(forward) > 1;
    return splits > 1 || (scatters && problem.w.element_count() * size_of(miopenFloat) <=
                                          Plan::max_scratch_bytes / 2);
}

/// A configuration worked out for a problem.
struct Design {
    Design(const Correlation& shape, DataType type, const WeightsConfig& config, const Box& box)
        : patch(box.taller(reach_of(shape, config))) {
        const int box_bytes = box.lines() * CHUNK_COLUMNS * size_of(type);
        const int chunks = config.columns / CHUNK_COLUMNS;
        const int part_bytes =
            config.patch_serves_column != 0 ? patch.lines() * LINE_BYTES : chunks * box_bytes;
        tile = {.columns = config.columns,
                .filter_blocks = config.filter_blocks,
                .products = config.box_points * size_of(type) / product_bytes,
                .block_bytes = box_bytes,
                .part_bytes = part_bytes,
                .loaded_part_bytes = part_bytes,
                .parts_share_patch =
                    config.patch_serves_column != 0 && chunks < shape.axes[height].taps};
        tiling = {.boxes = cover(shape, box),
                  .patch = {.serves_column = config.patch_serves_column},
                  .slices = static_cast<int>(divide_up(shape.channels, CHUNK_COLUMNS))};
        tiling.tiles = tiles_of(shape, tile, divide_up(tap_count(shape) * tiling.slices, chunks),
                                config.splits);
    }

    [[nodiscard]] double estimated_cycles(const Problem& problem, const DeviceFacts& device) const {
        // Fitted to the workloads on an H100.
        constexpr double least_step_cycles = 870;
        constexpr double store_cycles_per_column = 16;
        constexpr double bytes_read_per_cycle = 2800;
        constexpr double share_not_overlapped = 0.4;
        constexpr double larger_tensor_penalty = 0.05;
        const int64_t splits = tiling.tiles.splits.value;
        const auto steps = static_cast<double>(divide_up(tiling.boxes.grid.count, splits));
        const auto rounds =
            static_cast<double>(divide_up(tiling.tiles.count, device.compute_units));
        const StepCosts costs = tile.step_costs();
        // The smaller tensor is the likelier to stay in the near half of the cache.
        const double of_gradient = tile.filter_blocks * tile.block_bytes / costs.fetched;
        const double of_larger =
            problem.y.bytes() > problem.x.bytes() ? of_gradient : 1 - of_gradient;
        const double step =
            std::max(least_step_cycles, step_cycles(costs, tiling.tiles.count, device)) *
            (1 + larger_tensor_penalty * of_larger);
        const auto [shorter, longer] = std::minmax(
            {rounds * steps * step,
             static_cast<double>(problem.x.bytes() + problem.y.bytes()) / bytes_read_per_cycle});
        // Writing the partial sums does not overlap another tile's products, so they count twice.
        return longer + share_not_overlapped * shorter +
               rounds * store_cycles_per_column * tile.columns +
               (has_partial_sums(problem, splits)
                    ? finishing_cycles(2 * splits * problem.w.element_count())
                    : 0);
    }

    Box patch;
    TileShape tile{};
    kernel::HopperTiling tiling{};
};

/// The configurations of each shape of tile, as yet unsplit.
std::vector<WeightsConfig> tile_configs(const Correlation& shape, DataType type) {
    std::vector<WeightsConfig> configs;
    const int64_t all_columns = tap_count(shape) * round_up(shape.channels, CHUNK_COLUMNS);
    for (int blocks = shape.filters > BLOCK_FILTERS ? 2 : 1; blocks > 0; --blocks) {
        for (int columns = 64; columns <= std::min<int64_t>(256, all_columns); columns += 64) {
            for (const int lines : {1, 2})
                configs.push_back({columns, blocks, lines * line_elements(type), 0, 1});
            // The taps of a column must be those of one warpgroup, or of the two.
            const int served = shape.axes[height].taps * CHUNK_COLUMNS;
            if (!column_reach(shape) ||
                (columns != served && (blocks > 1 || WARPGROUPS * columns != served)))
                continue;
            // Seven rows fit the images of many networks, where a power of two would be short.
            for (const int points : {64, 7 * 16, 128})
                configs.push_back({columns, blocks, points, 1, 1});
        }
    }
    return configs;
}

/// Whether each two channels are an aligned pair in the result.
bool stores_pairs(const kernel::Packing& result) {
    const View& view = result.source;
    const int64_t all = view.offset | view.outer | view.spatial[0] | view.spatial[height] |
                        view.spatial[width] | result.planes.value;
    return view.inner == 1 && all % 2 == 0;
}

struct HopperWeights {
    using Problem = convolution::Problem;
    using Config = WeightsConfig;

    static Refusal refusal(const Problem& problem, const DeviceFacts& device) {
        if (const Refusal reason = hopper::refusal(problem, device); !reason.empty()) return reason;
        if (problem.direction != Direction::backward_weights) return "the weight gradient";
        const GradientOperands operands(lower_forward(problem), problem.w.type);
        const bool packs = operands.input.packing || operands.gradient.packing;
        const View& weights = operands.weights_packing().source;
        return first_unmet({
            {is_16_bit(problem.w.type) || operands.lie_along_width(),
             "16-bit data, or a 1x1 filter on wide images with their channels first"},
            {has_small_steps(operands.shape), "strides of at most 8"},
            {weights.outer * operands.shape.filters <= kernel::max_narrow_index / 2 &&
                 problem.w.element_count() <= kernel::max_narrow_index / 2,
             "fewer than 2^30 weights"},
            {!packs || (!problem.needs_wide_index() && operands.input.fits_packing()),
             "fewer than 2^31 elements, or the channels last in multiples of 8"},
        });
    }

    static std::vector<Config> configs(const Problem& problem, const DeviceFacts& device) {
        constexpr int least_steps = 4;
        constexpr int most_rounds = 3;
        const GradientOperands operands(lower_forward(problem), problem.w.type);
        const Correlation& shape = operands.shape;
        const int most_splits = max_splits(lower(problem));
        std::vector<std::pair<double, Config>> estimates;
        for (Config config : tile_configs(shape, problem.w.type)) {
            const std::optional<Box> box = operands.box(config.box_points, reach_of(shape, config));
            if (!box) continue;
            const Design whole(shape, problem.w.type, config, *box);
            if (!whole.tile.layout(device)) continue;
            const int most =
                std::clamp(whole.tiling.boxes.grid.count / least_steps, 1, most_splits);
            config.splits = 0;
            for (int rounds = 1; rounds <= most_rounds; ++rounds) {
                const int splits =
                    std::clamp(rounds * device.compute_units / whole.tiling.tiles.count, 1, most);
                if (std::exchange(config.splits, splits) == splits) continue;
                estimates.emplace_back(
                    Design(shape, problem.w.type, config, *box).estimated_cycles(problem, device),
                    config);
            }
        }
        return likeliest(std::move(estimates));
    }

    static Plan plan(const Problem& problem, const DeviceFacts& device, const Config& config) {
        // Partial sums have their channels last, as they leave the registers, whatever dw has.
        const Correlation whole = lower(problem);
        Gemm gemm = gemm_of(whole, BLOCK_FILTERS);
        gemm.rows.fast_planes = kernel::make_divisor(whole.images);
        gemm.splits = config.splits;
        MatrixAccess access = output_access(whole, gemm);
        if (access.along_second) access = {false, 1};

        Plan plan;
        Correlation forward = lower_forward(problem);
        const bool is_split = has_partial_sums(problem, config.splits);
        if (is_split) {
            forward.weights = partials_view(whole, gemm, access);
            std::swap(forward.weights.outer, forward.weights.inner);
            plan.reserve(problem.w.element_count() * config.splits * size_of(miopenFloat));
        }
        const GradientOperands operands(forward, problem.w.type);
        const Correlation& shape = operands.shape;
        const Box box = *operands.box(config.box_points, reach_of(shape, config));
        Design design(shape, problem.w.type, config, box);
        kernel::HopperTiling& tiling = design.tiling;
        tiling.sums_per_split = static_cast<int>(problem.w.element_count());
        tiling.layout = *design.tile.layout(device);
        if (config.patch_serves_column != 0) {
            tiling.layout.bytes_between_chunks =
                shape.axes[height].dilation * box.row_lines() * LINE_BYTES;
        }
        if (design.tile.parts_share_patch) {
            tiling.layout.part_bytes =
                config.columns / CHUNK_COLUMNS * tiling.layout.bytes_between_chunks;
        }

        Launch launch =
            launch_of({"kernels_cl/nvidia/hopper/weight_gradient.cl"}, "convolve_hopper_weights",
                      {config.columns, design.tile.products, tiling.tiles.count}, device);
        launch.program.define(
            {{"FILTERS_TRANSPOSED", operands.gradient.lines == Lines::along_inner},
             {"INPUT_TRANSPOSED", operands.input.lines == Lines::along_inner}});
        const int chunk_bytes = CHUNK_COLUMNS * size_of(problem.w.type);
        launch.arguments = {
            operands.input.map(plan, design.patch, spatial_of(shape, &Axis::stride), chunk_bytes),
            operands.gradient.map(plan, box, {1, 1, 1}, chunk_bytes), constant(shape),
            constant(tiling), constant(operands.weights_packing())};
        append_epilogue(launch, problem, is_split,
                        stores_pairs(operands.weights_packing()) ? 2 : 1);
        plan.launches.push_back(std::move(launch));
        if (is_split) append_finish(plan, problem, whole, gemm, access);
        return plan;
    }
};

}  // namespace

extern constexpr Solver hopper_weights_solver =
    make_solver<HopperWeights>({5, "ConvHopperWeights", miopenConvolutionAlgoImplicitGEMM});

}  // namespace tandem::convolution

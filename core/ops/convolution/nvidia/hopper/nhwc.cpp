// A correlation on Hopper's tensor cores and TMA: forward convolution and its data
// gradient, and in TF32 the weight gradient too.
#include "core/ops/convolution/nvidia/hopper/operands.hpp"
#include "core/ops/convolution/nvidia/hopper/stores.hpp"

namespace tandem::convolution {

extern const Solver few_channels_solver;

namespace {

using namespace hopper;

struct HopperConfig {
    int columns;
    int filter_blocks;
    int patch_serves_column;
    int stores_runs;
    int splits;
};

int phase_count(const Correlation& shape) {
    return shape.axes[0].input_dilation * shape.axes[1].input_dilation *
           shape.axes[2].input_dilation;
}

int slice_count(const Correlation& shape, DataType type) {
    return static_cast<int>(divide_up(shape.channels, line_elements(type)));
}

/// TMA is slow to fill the end of a line with zeros, so few channels get short lines.
int k_bytes(const Correlation& shape, DataType type) {
    const auto bytes = static_cast<unsigned>(std::min(shape.channels, LINE_BYTES) * size_of(type));
    return std::clamp(static_cast<int>(std::bit_ceil(bytes)), WGMMA_K_BYTES, LINE_BYTES);
}

std::optional<Box> box_for(const Operands& operands, const HopperConfig& config) {
    const Correlation& shape = operands.shape;
    if (operands.input.lines != Lines::along_width) {
        return best_box(shape, {.points = config.columns,
                                .reach = reach_of(shape, config),
                                .prefers_wide = shape.epilogue.output.spatial[width] == 1,
                                .accepts = config.stores_runs != 0 ? lies_in_runs : nullptr});
    }
    const int line = line_elements(operands.input.type);
    const Box box{{1, 1, line}, config.columns / line};
    const bool fits =
        config.columns % line == 0 && (config.stores_runs == 0 || lies_in_runs(shape, box));
    return fits ? std::optional(box) : std::nullopt;
}

Store store_for(const Operands& operands, const HopperConfig& config) {
    if (config.splits > 1) return Store::direct;
    return config.stores_runs != 0 ? Store::nchw : usual_store(operands);
}

/// Every shape of tile, as yet with one block of filters and unsplit.
std::vector<HopperConfig> tile_configs(const Operands& operands) {
    std::vector<HopperConfig> configs;
    for (int columns = 64; columns <= 256; columns += 32) {
        for (int serves = 0; serves <= (column_reach(operands.shape) ? 1 : 0); ++serves) {
            for (int runs = 0; runs <= (could_store_runs(operands) ? 1 : 0); ++runs) {
                configs.push_back({columns, 1, serves, runs, 1});
            }
        }
    }
    return configs;
}

/// A configuration worked out for a problem.
struct Design {
    Design(const Operands& operands, const HopperConfig& config, const Box& chosen,
           const DeviceFacts& device)
        : shape(operands.shape),
          box(chosen),
          patch(box.taller(reach_of(shape, config))),
          store(store_for(operands, config)) {
        const DataType type = operands.input.type;
        const int line_bytes = k_bytes(shape, type);
        const Axis& down = shape.axes[height];
        const int extra_lines = patch.lines() - box.lines();
        tile = {.n = config.columns,
                .a_blocks = config.filter_blocks,
                .step_mmas = line_bytes / WGMMA_K_BYTES,
                .b_reuses = extra_lines > 0
                                ? static_cast<int>(divide_up(down.taps, down.input_dilation))
                                : 1,
                .a_block_bytes = BLOCK_FILTERS * line_bytes,
                .b_part_bytes = (config.columns + extra_lines) * line_bytes,
                .loaded_part_bytes = patch.lines() * line_bytes,
                .staging_bytes = staging_bytes(store, shape, box, config.columns)};
        tiling = {.boxes = cover(shape, box), .slices = slice_count(shape, type)};
        tiling.tiles =
            tile.grid(shape.filters, tiling.boxes.grid.count, config.splits, phase_count(shape));

        tile.stages_over_pipelines =
            tiling.tiles.count <= device.compute_units && !has_addend(shape);
        if (extra_lines == 0) return;

        // A filter that is walked backwards has its first tap at the patch's foot.
        const bool ascends = down.dilation > 0;
        tiling.patch = {.serves_column = 1,
                        .first_row = ascends ? 0 : -*column_reach(shape),
                        .taps = {ascends ? 0 : extra_lines * line_bytes,
                                 down.dilation * box.row_lines() * line_bytes}};
    }

    /// The tile must fit.
    [[nodiscard]] kernel::LocalLayout layout(const DeviceFacts& device) const {
        const kernel::LocalLayout pipelines = *tile.layout(device);
        // Each split and each phase has taps of its own.
        if (tiling.tiles.splits.value > 1 || phase_count(shape) > 1) return pipelines;
        return with_resident_a(pipelines, tiling.tiles, tap_count(shape) * tiling.slices,
                               tile.staging_bytes, device);
    }

    [[nodiscard]] int64_t steps_of_longest_phase() const {
        int64_t steps = tiling.slices;
        for (const Axis& axis : shape.axes) steps *= divide_up(axis.taps, axis.input_dilation);
        return steps;
    }

    [[nodiscard]] double estimated_cycles(const DeviceFacts& device) const {
        constexpr std::array store_cycles_per_column{3.0, 7.0, 24.0, 24.0};
        constexpr double cycles_between_tiles = 500;
        constexpr double draining_cycles_per_column = 8;
        const int splits = static_cast<int>(tiling.tiles.splits.value);
        const double step = step_cycles(tile.step_costs(), tiling.tiles.count, device);
        const double steps =
            static_cast<double>(tap_count(shape) * tiling.slices) / phase_count(shape) / splits;
        const double longest_steps = static_cast<double>(steps_of_longest_phase()) / splits;
        // Short rows, written an element at a time, are mostly parts of sectors.
        constexpr double long_row = 28;
        const double raggedness =
            store == Store::scattered && shape.epilogue.output.spatial[width] == 1
                ? std::max(1.0, long_row / box.extents[width])
                : 1;
        const double storing =
            cycles_between_tiles +
            store_cycles_per_column[static_cast<int>(store)] * raggedness * tile.n;
        const auto rounds =
            static_cast<double>(divide_up(tiling.tiles.count, device.compute_units));
        return std::max(rounds * steps, longest_steps) * step + rounds * storing +
               draining_cycles_per_column * tile.n +
               (splits > 1 ? reduction_cycles(splits * position_count(shape) * shape.images *
                                              shape.filters)
                           : 0);
    }

    /// As many as give every multiprocessor a tile that is still worth starting.
    [[nodiscard]] int filling_splits(const DeviceFacts& device) const {
        constexpr int least_steps = 3;
        const int64_t steps = tap_count(shape) * tiling.slices / phase_count(shape);
        return static_cast<int>(
            std::min<int64_t>({device.compute_units / tiling.tiles.count,
                               steps / std::max(least_steps, tile.b_reuses), max_splits(shape)}));
    }

    const Correlation& shape;
    Box box;
    Box patch;
    Store store;
    TileShape tile{};
    kernel::HopperTiling tiling{};
};

/// It is faster there, and is one launch where this solver would be three.
bool is_left_to_few_channels(const Problem& problem, const DeviceFacts& device) {
    return few_channels_solver.refusal(problem, device).empty() &&
           few_channels_solver.suits(problem, device);
}

struct Hopper {
    using Problem = convolution::Problem;
    using Config = HopperConfig;

    static Refusal refusal(const Problem& problem, const DeviceFacts& device) {
        if (const Refusal reason = common_refusal(problem, device); !reason.empty()) return reason;
        const Operands operands(lower(problem), problem.w.type);
        const MappedTensor weights = operands.weights();
        const bool uses_only_maps =
            !operands.input.packing && !weights.packing && usual_store(operands) == Store::tma;
        const Epilogue& epilogue = problem.epilogue;
        return first_unmet({
            {problem.direction != Direction::backward_weights || !is_16_bit(problem.w.type),
             "the forward direction or the data gradient, for 16-bit data"},
            {!is_left_to_few_channels(problem, device),
             "a problem that ConvFewChannels does not take without packing"},
            {has_small_steps(operands.shape),
             "strides of at most 8, and no dilation in a strided data gradient"},
            {uses_only_maps || (!problem.needs_wide_index() && operands.input.fits_packing()),
             "at most 2^30 elements in a tensor, or the channels last in multiples of 8"},
            {problem.folds() && !(epilogue.blends && epilogue.residual),
             "a bias and batch norm for each filter, and a residual laid out like the output, "
             "with a beta of 0"},
        });
    }

    static std::vector<Config> configs(const Problem& problem, const DeviceFacts& device) {
        const Operands operands(lower(problem), problem.w.type);
        const int most_blocks = operands.shape.filters > BLOCK_FILTERS ? 2 : 1;
        std::vector<std::pair<double, Config>> estimates;
        const auto consider = [&](const Config& config, const Box& box) {
            const Design design(operands, config, box, device);
            if (design.tile.layout(device))
                estimates.emplace_back(design.estimated_cycles(device), config);
            return design.filling_splits(device);
        };
        for (Config config : tile_configs(operands)) {
            const std::optional<Box> box = box_for(operands, config);
            for (; box && config.filter_blocks <= most_blocks; ++config.filter_blocks) {
                Config split = config;
                split.splits = consider(config, *box);
                if (split.splits > 1 && config.stores_runs == 0 && !problem.needs_wide_index())
                    consider(split, *box);
            }
        }
        return likeliest(std::move(estimates));
    }

    static Plan plan(const Problem& problem, const DeviceFacts& device, const Config& config) {
        const Operands operands(lower(problem), problem.w.type);
        MappedTensor weights = operands.weights();
        weights.is_constant = problem.has_packed_weights;

        Design design(operands, config, *box_for(operands, config), device);
        design.tiling.layout = design.layout(device);
        // The tiles of further filters read a box at the same time, but further taps do so later.
        design.tiling.layout.pipelines[INPUT].evicts_first =
            static_cast<int>(tap_count(operands.shape) == 1 && operands.input.outgrows_cache());

        Plan plan;
        Correlation shape = operands.shape;
        gemm::Gemm gemm = gemm_of(problem, shape);
        gemm.shape.splits = config.splits;
        const MatrixAccess access = gemm.output_access();
        const bool is_split = config.splits > 1;
        if (is_split) {
            shape.epilogue.output = gemm.partials_view(access.along_second);
            design.tiling.partials_per_split = static_cast<int>(gemm.results());
            plan.reserve(gemm.results() * config.splits * size_of(miopenFloat));
        }

        Launch launch = launch_of({.file = "kernels_cl/nvidia/hopper/convolution/nhwc/kernel.cl",
                                   .parts = {file_of(design.store)}},
                                  "convolve_hopper",
                                  {config.columns, design.tile.step_mmas, design.tiling.tiles.count,
                                   divide_up(design.steps_of_longest_phase(), config.splits)},
                                  device);
        launch.program.define({{"A_TRANSPOSED", weights.lines == Lines::along_outer},
                               {"B_TRANSPOSED", operands.input.lines == Lines::along_width}});
        const int line_bytes = k_bytes(shape, problem.w.type);
        launch.arguments = {
            operands.input.map(plan, design.patch, spatial_of(shape, &Axis::stride), line_bytes),
            weights.map(plan, {.images = BLOCK_FILTERS}, {1, 1, 1}, line_bytes), constant(shape),
            constant(design.tiling)};
        const bool pairs = stores_pairs(design.store, shape, design.box);
        append_epilogue(launch, problem.w.type, lower(problem).epilogue, is_split, pairs ? 2 : 1);
        append_store_arguments(launch, plan, design.store, operands, design.box);
        plan.launches.push_back(std::move(launch));
        if (is_split) gemm.append_reduction(plan, access, device);
        return plan;
    }
};

}  // namespace

extern constexpr Solver hopper_solver =
    make_solver<Hopper>({4, "ConvHopper", miopenConvolutionAlgoImplicitGEMM});

}  // namespace tandem::convolution

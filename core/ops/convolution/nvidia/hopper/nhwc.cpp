// ConvHopper: fprop and dgrad as an implicit GEMM on wgmma and TMA, and wgrad too in TF32
// (kernels_cl/nvidia/hopper/convolution/nhwc/kernel.cl). operands.hpp fits the tensors to TMA,
// boxes.hpp chooses the box of positions that is a tile's N, and this file chooses the rest.
#include "core/ops/batch_norm/statistics.hpp"
#include "core/ops/convolution/nvidia/hopper/operands.hpp"

namespace tandem::convolution {

extern const Solver few_channels_solver;

namespace {

using namespace hopper;

/// The ways in which a tile reaches the output, each a file store_*.cl.
enum class Store { tma, nchw, scattered, direct };

/// TMA stores whole vectors of 16 bytes.
constexpr int halves_in_vector = 8;

int segment_of(const Box& box) {
    return box.extents[height] * box.extents[width];
}

/// Whether a box is whole planes, whose segments for neighbouring filters join into one.
bool spans_planes(const Correlation& shape, const Box& box) {
    const int64_t plane = position_count(shape);
    return segment_of(box) == plane && shape.epilogue.output.inner == plane &&
           shape.filters * plane % halves_in_vector == 0;
}

kernel::Segments segments_of(const Correlation& shape, const Box& box) {
    if (spans_planes(shape, box)) return {2 * segment_of(box), BLOCK_FILTERS};
    // An odd number of vectors spreads a wave's eight filters over all the banks.
    return {2 * (segment_of(box) | halves_in_vector), 1};
}

std::string_view file_of(Store store) {
    constexpr std::array files{"kernels_cl/nvidia/hopper/convolution/nhwc/store_tma.cl",
                               "kernels_cl/nvidia/hopper/convolution/nhwc/store_nchw.cl",
                               "kernels_cl/nvidia/hopper/convolution/nhwc/store_scattered.cl",
                               "kernels_cl/nvidia/hopper/convolution/nhwc/store_direct.cl"};
    return files[static_cast<int>(store)];
}

/// The fastest store that takes any box.
Store usual_store(const Operands& operands) {
    const MappedTensor output = operands.output(slot::output);
    if (!is_16_bit(output.type)) return Store::direct;
    return output.is_mappable() && output.inner_length % halves_in_vector == 0 ? Store::tma
                                                                               : Store::scattered;
}

/// Whether the output suits Store::nchw, given a box that has_aligned_segments.
bool could_store_nchw(const Operands& operands) {
    const Correlation& shape = operands.shape;
    const View& view = shape.epilogue.output;
    return usual_store(operands) == Store::scattered && !has_addend(shape.epilogue) &&
           std::ranges::all_of(shape.axes,
                               [](const Axis& axis) { return axis.input_dilation == 1; }) &&
           view.spatial[width] == 1 &&
           (shape.axes[height].output == 1 || view.spatial[height] == shape.axes[width].output) &&
           (view.offset | view.outer) % halves_in_vector == 0;
}

/// Whether a box's outputs for each image and filter are one aligned, contiguous segment.
bool has_aligned_segments(const Correlation& shape, const Box& box) {
    const View& view = shape.epilogue.output;
    const int row = shape.axes[width].output;
    const bool spans_rows = box.extents[width] == row;
    if (box.extents[0] > 1 || (!spans_rows && box.extents[height] > 1)) return false;
    // The last box, which the edge of the image cuts short, must be whole vectors too.
    const int64_t whole = spans_rows ? int64_t{row} * shape.axes[height].output : row;
    const int64_t between_depths = shape.axes[0].output > 1 ? view.spatial[0] : 0;
    return spans_planes(shape, box) ||
           (segment_of(box) | whole | view.inner | between_depths) % halves_in_vector == 0;
}

/// Whether a thread's two neighbouring accumulators always go to an aligned pair of elements.
bool stores_pairs(Store store, const Correlation& shape, const Box& box) {
    if (store == Store::nchw) return box.extents[width] % 2 == 0;
    const View& view = shape.epilogue.output;
    const Axis& along = shape.axes[width];
    const int64_t all = view.offset | view.outer | view.inner | view.spatial[0] |
                        view.spatial[height] | along.output | box.extents[width];
    return store == Store::direct && view.spatial[width] == 1 && along.input_dilation == 1 &&
           all % 2 == 0;
}

int staging_bytes(Store store, const Correlation& shape, const Box& box, int tile_n) {
    if (store == Store::direct) return 0;
    return CONSUMERS * (store == Store::nchw
                            ? box.images * BLOCK_FILTERS * segments_of(shape, box).pitch_bytes
                            : tile_n * LINE_BYTES);
}

/// Appends what the store's STORE_PARAMETERS stands for.
void append_store_arguments(Launch& launch, Plan& plan, Store store, const Operands& operands,
                            const Box& box) {
    const Correlation& shape = operands.shape;
    if (store == Store::nchw) launch.arguments.emplace_back(constant(segments_of(shape, box)));
    if (store == Store::scattered) {
        // With few filters, most lanes would be idle, and whole lines are nearly neighbours.
        const bool along_filters = shape.epilogue.output.inner == 1 && shape.filters > 8;
        launch.program.define({{"SCATTERS_ALONG_FILTERS", along_filters}});
    }
    if (store != Store::tma) return;
    append_tma_store(launch, shape.epilogue, operands.output(slot::output).outgrows_cache(),
                     [&](Slot place) {
                         return operands.output(place).map(
                             plan, box, lengths_of<int>(shape, &Axis::input_dilation));
                     });
}

struct HopperConfig {
    int tile_n;
    int filter_blocks;  ///< Of 64 filters.
    int has_halo;
    int stores_nchw;  ///< Takes Store::nchw in place of the usual store.
    int splits;
};

int phase_count(const Correlation& shape) {
    return shape.axes[0].input_dilation * shape.axes[1].input_dilation *
           shape.axes[2].input_dilation;
}

int channel_tile_count(const Correlation& shape, DataType type) {
    return static_cast<int>(divide_up(shape.channels, line_elements(type)));
}

/// TMA is slow to fill the end of a line with zeros, so few channels get short lines.
int k_bytes(const Correlation& shape, DataType type) {
    const auto bytes = static_cast<unsigned>(std::min(shape.channels, LINE_BYTES) * size_of(type));
    return std::clamp(static_cast<int>(std::bit_ceil(bytes)), WGMMA_K_BYTES, LINE_BYTES);
}

std::optional<Box> box_for(const Operands& operands, const HopperConfig& config) {
    const Correlation& shape = operands.shape;
    if (operands.input.major_axis != MajorAxis::w) {
        return best_box(shape,
                        {.positions = config.tile_n,
                         .halo = halo_of(shape, config),
                         .prefers_wide = shape.epilogue.output.spatial[width] == 1,
                         .accepts = config.stores_nchw != 0 ? has_aligned_segments : nullptr});
    }
    const int line = line_elements(operands.input.type);
    const Box box{{1, 1, line}, config.tile_n / line};
    const bool fits =
        config.tile_n % line == 0 && (config.stores_nchw == 0 || has_aligned_segments(shape, box));
    return fits ? std::optional(box) : std::nullopt;
}

Store store_for(const Operands& operands, const HopperConfig& config) {
    if (config.splits > 1) return Store::direct;
    return config.stores_nchw != 0 ? Store::nchw : usual_store(operands);
}

/// Every shape of tile, as yet with one block of filters and unsplit.
std::vector<HopperConfig> tile_configs(const Operands& operands) {
    std::vector<HopperConfig> configs;
    for (int tile_n = 64; tile_n <= 256; tile_n += 32) {
        for (int has_halo = 0; has_halo <= (halo_rows(operands.shape) ? 1 : 0); ++has_halo) {
            for (int nchw = 0; nchw <= (could_store_nchw(operands) ? 1 : 0); ++nchw) {
                configs.push_back({tile_n, 1, has_halo, nchw, 1});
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
          patch(box.with_halo(halo_of(shape, config))),
          store(store_for(operands, config)) {
        const DataType type = operands.input.type;
        const int line_bytes = k_bytes(shape, type);
        const Axis& down = shape.axes[height];
        const int extra_lines = patch.lines() - box.lines();
        tile = {.n = config.tile_n,
                .a_blocks = config.filter_blocks,
                .step_mmas = line_bytes / WGMMA_K_BYTES,
                .b_reuses = extra_lines > 0
                                ? static_cast<int>(divide_up(down.taps, down.input_dilation))
                                : 1,
                .a_block_bytes = BLOCK_FILTERS * line_bytes,
                .b_part_bytes = (config.tile_n + extra_lines) * line_bytes,
                .loaded_part_bytes = patch.lines() * line_bytes,
                .staging_bytes = staging_bytes(store, shape, box, config.tile_n)};
        tiling = {.boxes = cover(shape, box), .channel_tiles = channel_tile_count(shape, type)};
        tiling.tiles =
            tile.grid(shape.filters, tiling.boxes.grid.count, config.splits, phase_count(shape));

        tile.staging_aliases_stages =
            tiling.tiles.count <= device.compute_units && !has_addend(shape.epilogue);
        if (extra_lines == 0) return;

        // A filter that is walked backwards has its first tap at the patch's foot.
        const bool ascends = down.dilation > 0;
        tiling.patch = {.has_halo = 1,
                        .first_row = ascends ? 0 : -*halo_rows(shape),
                        .taps = {ascends ? 0 : extra_lines * line_bytes,
                                 down.dilation * box.row_lines() * line_bytes}};
    }

    /// Only for a tile that fits in local memory.
    [[nodiscard]] kernel::LocalLayout layout(const DeviceFacts& device) const {
        const kernel::LocalLayout pipelines = *tile.layout(device);
        // Each split and each phase has taps of its own.
        if (tiling.tiles.splits.value > 1 || phase_count(shape) > 1) return pipelines;
        return with_resident_a(pipelines, tiling.tiles, tap_count(shape) * tiling.channel_tiles,
                               tile.staging_bytes, device);
    }

    [[nodiscard]] int64_t steps_of_longest_phase() const {
        int64_t steps = tiling.channel_tiles;
        for (const Axis& axis : shape.axes) steps *= divide_up(axis.taps, axis.input_dilation);
        return steps;
    }

    /// The groups if the kernel takes the outputs' moments, for which each must keep to its
    /// filters. It is 0 if the kernel cannot, or would then take many more rounds.
    [[nodiscard]] int64_t measuring_groups(const DeviceFacts& device) const {
        const int64_t most = std::min(tiling.tiles.count, device.compute_units);
        const int64_t groups = most - most % tiling.tiles.m.value;
        const bool can_measure = store == Store::tma && phase_count(shape) == 1 && groups > 0;
        constexpr double most_lengthening = 1.1;
        return can_measure && static_cast<double>(divide_up(tiling.tiles.count, groups)) <=
                                  most_lengthening *
                                      static_cast<double>(divide_up(tiling.tiles.count, most))
                   ? groups
                   : 0;
    }

    /// What the statistics add if they need a pass of their own.
    [[nodiscard]] double measuring_cycles(const DeviceFacts& device) const {
        const int64_t outputs = position_count(shape) * shape.images * shape.filters;
        return measuring_groups(device) > 0 ? 0 : reduction_cycles(outputs / 4);
    }

    [[nodiscard]] double estimated_cycles(const DeviceFacts& device) const {
        constexpr std::array store_cycles_per_column{3.0, 7.0, 24.0, 24.0};
        constexpr double cycles_between_tiles = 500;
        constexpr double draining_cycles_per_column = 8;
        const int splits = static_cast<int>(tiling.tiles.splits.value);
        const double step = step_cycles(tile.step_costs(), tiling.tiles.count, device);
        const double steps = static_cast<double>(tap_count(shape) * tiling.channel_tiles) /
                             phase_count(shape) / splits;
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

    /// The split-K that gives every multiprocessor a tile, while a tile is still worth starting.
    [[nodiscard]] int filling_splits(const DeviceFacts& device) const {
        constexpr int least_steps = 3;
        const int64_t steps = tap_count(shape) * tiling.channel_tiles / phase_count(shape);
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

/// Makes the plan's last launch take the moments (moments.cl), on so many groups, and merges them.
void take_moments(Plan& plan, const Design& design, int64_t groups, const DeviceFacts& device) {
    batch_norm::StoredParts parts{groups / design.tiling.tiles.m.value * design.tile.parts(),
                                  design.shape.filters, miopenDouble};
    parts.offset = plan.reserve(parts.bytes());
    Launch& launch = plan.launches.back();
    launch.grid.groups[0] = groups;
    launch.program.parts.emplace_back("kernels_cl/nvidia/hopper/convolution/nhwc/moments.cl");
    launch.program.define({{"TAKES_MOMENTS", 1}});
    launch.arguments.emplace_back(BufferArgument{temporary_slot, VECTOR_BYTES, parts.offset});
    const auto type = static_cast<DataType>(design.shape.epilogue.output_type);
    plan.launches.push_back(merge_of(parts, type, {slot::statistics}, device));
}

struct Hopper {
    static Refusal refusal(const Problem& problem, const DeviceFacts& device) {
        if (const Refusal reason = common_refusal(problem, device); !reason.empty()) return reason;
        const Operands operands(lower(problem), problem.w.type);
        const MappedTensor weights = operands.weights();
        const bool uses_only_maps =
            !operands.input.packing && !weights.packing && usual_store(operands) == Store::tma;
        // ConvFewChannels is faster, and is one launch where this solver would be three.
        const bool has_few_channels = few_channels_solver.refusal(problem, device).empty() &&
                                      few_channels_solver.suits(problem, device);
        const Epilogue& epilogue = problem.epilogue;
        return first_unmet({
            {problem.direction != Direction::backward_weights || !is_16_bit(problem.w.type),
             "the forward direction or the data gradient, for 16-bit data"},
            {!has_few_channels, "a problem that ConvFewChannels does not take without packing"},
            {has_small_steps(operands.shape),
             "strides of at most 8, and no dilation in a strided data gradient"},
            {uses_only_maps || (!problem.needs_wide_index() && operands.input.fits_packing()),
             "at most 2^30 elements in a tensor, or the channels last in multiples of 8"},
            {problem.folds() && !(epilogue.blends && epilogue.residual),
             "a bias and batch norm for each filter, and a residual laid out like the output, "
             "with a beta of 0"},
        });
    }

    static bool suits(const Problem& problem, const DeviceFacts& device) {
        const Operands operands(lower(problem), problem.w.type);
        const bool packs =
            operands.input.packing || (operands.weights().packing && !problem.has_packed_weights);
        return !packs || repays_packing(problem, device);
    }

    static std::vector<HopperConfig> configs(const Problem& problem, const DeviceFacts& device) {
        const Operands operands(lower(problem), problem.w.type);
        const int most_blocks = operands.shape.filters > BLOCK_FILTERS ? 2 : 1;
        const bool keeps_to_few = is_lone_large_image(problem);
        std::vector<std::pair<double, HopperConfig>> estimates;
        const auto consider = [&](const HopperConfig& config, const Box& box) {
            const Design design(operands, config, box, device);
            const double measuring = problem.gives_statistics ? design.measuring_cycles(device) : 0;
            const double reluctance = keeps_to_few && config.tile_n % 128 != 0 ? 2 : 1;
            if (design.tile.layout(device))
                estimates.emplace_back(reluctance * design.estimated_cycles(device) + measuring,
                                       config);
            return design.filling_splits(device);
        };
        for (HopperConfig config : tile_configs(operands)) {
            const std::optional<Box> box = box_for(operands, config);
            for (; box && config.filter_blocks <= most_blocks; ++config.filter_blocks) {
                HopperConfig split = config;
                split.splits = consider(config, *box);
                if (split.splits > 1 && config.stores_nchw == 0 && !problem.needs_wide_index())
                    consider(split, *box);
            }
        }
        return likeliest(std::move(estimates));
    }

    static Plan plan(const Problem& problem, const DeviceFacts& device,
                     const HopperConfig& config) {
        const Operands operands(lower(problem), problem.w.type);
        MappedTensor weights = operands.weights();
        weights.is_constant = problem.has_packed_weights;

        Design design(operands, config, *box_for(operands, config), device);
        design.tiling.layout = design.layout(device);
        // The workspace query knows nothing of the moments, and a packed input may need one.
        const int64_t measuring_groups = problem.gives_statistics && !operands.input.packing
                                             ? design.measuring_groups(device)
                                             : 0;
        if (measuring_groups > 0) design.tiling.layout.keeps_rows = 1;
        // Only a 1x1 filter can use L2 evict-first: tiles of other filters read a box at the same
        // time, but other taps read it later.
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
                                  {config.tile_n, design.tile.step_mmas, design.tiling.tiles.count,
                                   divide_up(design.steps_of_longest_phase(), config.splits)},
                                  device);
        launch.program.define({{"A_TRANSPOSED", weights.major_axis == MajorAxis::outer},
                               {"B_TRANSPOSED", operands.input.major_axis == MajorAxis::w}});
        const int line_bytes = k_bytes(shape, problem.w.type);
        launch.arguments = {operands.input.map(plan, design.patch,
                                               lengths_of<int>(shape, &Axis::stride), line_bytes),
                            weights.map(plan, {.images = BLOCK_FILTERS}, {1, 1, 1}, line_bytes),
                            constant(shape), constant(design.tiling)};
        const bool pairs = stores_pairs(design.store, shape, design.box);
        append_epilogue(launch, problem.w.type, lower(problem).epilogue, is_split, pairs ? 2 : 1);
        append_store_arguments(launch, plan, design.store, operands, design.box);
        plan.launches.push_back(std::move(launch));
        if (is_split) gemm.append_reduction(plan, access, device);
        if (measuring_groups > 0) take_moments(plan, design, measuring_groups, device);
        return plan;
    }
};

}  // namespace

extern constexpr Solver hopper_solver =
    make_solver<Hopper>({4, "ConvHopper", miopenConvolutionAlgoImplicitGEMM});

}  // namespace tandem::convolution

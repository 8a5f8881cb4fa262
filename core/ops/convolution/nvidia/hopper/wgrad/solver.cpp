// ConvHopperWeights: wgrad on wgmma and TMA (kernels_cl/nvidia/hopper/convolution/wgrad/kernel.cl).
// The solver works on the shape of the forward convolution, so that x is packed, mapped and given a
// halo just as in fprop.
#include <utility>

#include "core/ops/convolution/nvidia/hopper/operands.hpp"
#include "core/ops/convolution/nvidia/hopper/wgrad/split_k.hpp"
#include "core/ops/convolution/portable/tile_loader.hpp"

namespace tandem::convolution {
namespace {

using namespace hopper;

struct WgradConfig {
    int tile_n;
    int filter_blocks;
    int box_positions;  ///< The K of one step.
    int has_halo;
    int splits;
    int uses_cp_async;
};

bool is_mapped_along_width(const MappedTensor& tensor) {
    return tensor.major_axis == MajorAxis::w && !tensor.uses_cp_async();
}

/// How the kernel loads x and dy, and which boxes it can cut from them.
class WgradOperands : public Operands {
public:
    /// With `may_copy`, cp.async loads a tensor that would otherwise be packed, if it can.
    WgradOperands(const Correlation& forward, DataType type, bool may_copy)
        : Operands(forward, type, may_copy ? KAxis::positions_with_cp_async : KAxis::positions),
          gradient(output_gradient(slot::weights)) {
        if (gradient.uses_cp_async() && is_one_row(shape)) join_images();
    }

    /// A box of exactly the configuration's positions, if the operands allow any.
    [[nodiscard]] std::optional<Box> box(const WgradConfig& config) const {
        const int positions = config.box_positions;
        const int line = line_elements(input.type);
        if (is_mapped_along_width(input) || is_mapped_along_width(gradient)) {
            return positions == line ? std::optional(Box{{1, 1, line}, 1}) : std::nullopt;
        }
        if (input.uses_cp_async() && positions != line) return std::nullopt;
        return best_box(shape,
                        {.positions = positions,
                         .exact = true,
                         .halo = halo_of(shape, config),
                         .prefers_wide = uses_cp_async(),
                         .width_multiple = std::max({1, input.copy_width, gradient.copy_width})});
    }

    [[nodiscard]] bool uses_cp_async() const {
        return input.uses_cp_async() || gradient.uses_cp_async();
    }

    /// wgmma cannot transpose TF32, so both operands must then be K-major.
    [[nodiscard]] bool are_k_major() const {
        return input.major_axis == MajorAxis::w && gradient.major_axis == MajorAxis::w;
    }

    MappedTensor gradient;  ///< dy is the forward shape's output, but arrives in slot::weights.

private:
    /// cp.async can go on from one image to the next, so no box need end with an image.
    void join_images() {
        Axis& row = shape.axes[width];
        const bool continues = input.major_axis == MajorAxis::inner &&
                               input.view.outer == input.view.spatial[width] * row.output;
        if (!input.uses_cp_async() && !continues) return;
        row.input = row.output *= std::exchange(shape.images, 1);
        input.lengths[width] = row.input;
        input.view.outer *= std::exchange(input.outer_length, 1);
    }
};

/// The time to load a byte, as a multiple of TMA's for whole and aligned lines.
double cost_of_byte(const MappedTensor& tensor) {
    if (tensor.uses_cp_async()) return 2;
    const bool is_ragged =
        tensor.major_axis == MajorAxis::inner && tensor.inner_length % CHUNK_COLUMNS != 0;
    return is_ragged ? 1.65 : 1;
}

bool overhangs_onto_input(const Correlation& shape, const Box& box) {
    for (int index = 0; index < SPATIAL_AXES; ++index) {
        const Axis& axis = shape.axes[index];
        const int64_t next_read = int64_t{axis.output} * axis.stride - axis.padding;
        if (axis.output % box.extents[index] != 0 && next_read < axis.input) return true;
    }
    return false;
}

/// The device as the kernel is to use it, which may be with less local memory than it has.
DeviceFacts device_for(const WgradOperands& operands, DeviceFacts device) {
    // A cp.async of 8 bytes passes through L1, which has what local memory leaves. With too little
    // L1, few copies are in flight, and they take far longer.
    constexpr int64_t most_bytes = 163 << 10;
    const auto copies_halves = [](const MappedTensor& tensor) {
        return tensor.uses_cp_async() && tensor.copy_width * size_of(tensor.type) < VECTOR_BYTES;
    };
    if (copies_halves(operands.input) || copies_halves(operands.gradient)) {
        device.large_local_bytes = std::min(device.large_local_bytes, most_bytes);
    }
    return device;
}

/// A configuration worked out for a problem.
class WgradDesign {
public:
    WgradDesign(const WgradOperands& operands, const WgradConfig& config, const Box& chosen)
        : box(chosen),
          patch(box.with_halo(halo_of(operands.shape, config))),
          overhangs(overhangs_onto_input(operands.shape, box)),
          operands_(operands) {
        const Correlation& shape = operands.shape;
        const DataType type = operands.input.type;
        const bool has_halo = config.has_halo != 0;
        const int box_bytes = box.lines() * CHUNK_COLUMNS * size_of(type);
        // cp.async fills whole lines.
        const int block_multiple =
            operands.gradient.uses_cp_async() ? BLOCK_FILTERS * LINE_BYTES : 1;
        const int chunks = config.tile_n / CHUNK_COLUMNS;
        const int part_bytes = has_halo ? patch.lines() * LINE_BYTES : chunks * box_bytes;
        bytes_between_chunks_ =
            has_halo ? shape.axes[height].dilation * box.row_lines() * LINE_BYTES : box_bytes;
        tile = {.n = config.tile_n,
                .a_blocks = config.filter_blocks,
                .step_mmas = config.box_positions * size_of(type) / WGMMA_K_BYTES,
                .a_block_bytes = static_cast<int>(round_up(box_bytes, block_multiple)),
                .b_part_bytes = part_bytes,
                .loaded_part_bytes = part_bytes,
                .parts_overlap = has_halo && chunks < shape.axes[height].taps};
        tiling = {.boxes = cover(shape, box),
                  .patch = {.has_halo = config.has_halo},
                  .channel_tiles = static_cast<int>(divide_up(shape.channels, CHUNK_COLUMNS))};
        tiling.tiles =
            tile.grid(shape.filters, divide_up(tap_count(shape) * tiling.channel_tiles, chunks),
                      config.splits);
    }

    /// Nothing, if the tile does not fit in local memory.
    [[nodiscard]] std::optional<kernel::LocalLayout> layout(const DeviceFacts& device) const {
        std::optional<kernel::LocalLayout> layout = tile.layout(device);
        if (!layout) return std::nullopt;
        layout->b_chunk_bytes = bytes_between_chunks_;
        if (tile.parts_overlap) {
            layout->b_part_bytes = tile.n / CHUNK_COLUMNS * bytes_between_chunks_;
        }
        // Split-K loads use L2 evict-first: the tiles of a split read its boxes at about the same
        // time, and nothing reads them later.
        layout->pipelines[FILTERS].evicts_first = layout->pipelines[INPUT].evicts_first =
            tiling.tiles.splits.value > 1;
        return layout;
    }

    [[nodiscard]] double estimated_cycles(const Problem& problem, const DeviceFacts& device) const {
        constexpr double store_cycles_per_column = 19;
        const int64_t splits = tiling.tiles.splits.value;
        const auto steps = static_cast<double>(divide_up(tiling.boxes.grid.count, splits));
        const auto rounds =
            static_cast<double>(divide_up(tiling.tiles.count, device.compute_units));
        // The reduction has no epilogue, so a partial sum costs it half as much.
        const double reducing =
            has_partial_sums(problem)
                ? reduction_cycles(splits * problem.w.element_count() / 2, device)
                : 0;
        return packing_cycles(operands_.input, operands_.gradient, device) +
               starting_cycles(tiling.tiles.count, device) +
               overlapped(rounds * steps * step_cycles(step_costs(), tiling.tiles.count, device),
                          streaming_cycles(problem.x.bytes() + problem.y.bytes())) +
               rounds * store_cycles_per_column * tile.n + reducing;
    }

    /// Split-K stores partial sums. So does an unsplit GEMM whose boxes overhang, or whose dw has
    /// its taps last: straight from the registers, each weight would then be a write of its own.
    [[nodiscard]] bool has_partial_sums(const Problem& problem) const {
        const Correlation forward = lower_forward(problem);
        const bool scatters = forward.weights.inner > 1 && tap_count(forward) > 1;
        // Half of the scratch memory is left to packed copies.
        const bool has_room =
            problem.w.element_count() * size_of(miopenFloat) <= Plan::max_scratch_bytes / 2;
        return tiling.tiles.splits.value > 1 || overhangs || (scatters && has_room);
    }

    Box box;
    Box patch;
    /// Whether a box reaches past dy where x still has elements, which TMA's zeros then multiply.
    bool overhangs;
    TileShape tile{};
    kernel::HopperTiling tiling{};

private:
    [[nodiscard]] StepCosts step_costs() const {
        constexpr double cycles_of_copying = 260;
        StepCosts costs = tile.step_costs();
        const double gradient_bytes = tile.a_blocks * tile.a_block_bytes;
        costs.fetched = gradient_bytes * cost_of_byte(operands_.gradient) +
                        (costs.fetched - gradient_bytes) * cost_of_byte(operands_.input);
        if (operands_.uses_cp_async()) costs.issuing += cycles_of_copying;
        return costs;
    }

    const WgradOperands& operands_;
    int bytes_between_chunks_;
};

/// The configurations of each shape of tile, as yet unsplit.
std::vector<WgradConfig> tile_configs(const WgradOperands& operands) {
    const Correlation& shape = operands.shape;
    const int cp_async = operands.uses_cp_async() ? 1 : 0;
    // With a second producer warpgroup, the assembler finds too few registers for an N of 256.
    const int64_t max_n =
        std::min<int64_t>(operands.uses_cp_async() ? 192 : 256,
                          tap_count(shape) * round_up(shape.channels, CHUNK_COLUMNS));
    std::vector<WgradConfig> configs;
    for (int blocks = shape.filters > BLOCK_FILTERS ? 2 : 1; blocks > 0; --blocks) {
        for (int tile_n = 64; tile_n <= max_n; tile_n += 64) {
            for (const int lines : {1, 2})
                configs.push_back(
                    {tile_n, blocks, lines * line_elements(operands.input.type), 0, 1, cp_async});
            // With a halo, a column of taps must be the N of one consumer, or of the two together.
            const int served = shape.axes[height].taps * CHUNK_COLUMNS;
            if (!halo_rows(shape) ||
                (tile_n != served && (blocks > 1 || CONSUMERS * tile_n != served)))
                continue;
            // Seven rows fit the images of many networks, where a power of two would be short.
            for (const int positions : {64, 7 * 16, 128})
                configs.push_back({tile_n, blocks, positions, 1, 1, cp_async});
        }
    }
    return configs;
}

/// Adds each configuration that fits, with each of its likely splits.
void add_estimates(std::vector<std::pair<double, WgradConfig>>& estimates, const Problem& problem,
                   const WgradOperands& operands, const DeviceFacts& device) {
    for (WgradConfig config : tile_configs(operands)) {
        const std::optional<Box> box = operands.box(config);
        if (!box) continue;
        const WgradDesign whole(operands, config, *box);
        if (!whole.layout(device)) continue;
        for (const int splits : likely_splits(problem, whole.tiling.tiles.count,
                                              whole.tiling.boxes.grid.count, device)) {
            config.splits = splits;
            estimates.emplace_back(
                WgradDesign(operands, config, *box).estimated_cycles(problem, device), config);
        }
    }
}

/// Whether each two channels are an aligned pair in the result.
bool stores_pairs(const kernel::Packing& result) {
    const View& view = result.source;
    const int64_t all = view.offset | view.outer | view.spatial[0] | view.spatial[height] |
                        view.spatial[width] | result.channels.value;
    return view.inner == 1 && all % 2 == 0;
}

/// Appends a producer's arguments for a tensor, and any launch that packs the tensor.
void append_source(Launch& launch, Plan& plan, const MappedTensor& tensor, const Box& box,
                   const Spatial& steps) {
    const int element_bytes = size_of(tensor.type);
    if (tensor.uses_cp_async()) {
        launch.arguments.emplace_back(
            BufferArgument{tensor.slot, tensor.copy_width * element_bytes});
        launch.arguments.emplace_back(constant(tensor.cp_async));
    } else {
        launch.arguments.emplace_back(tensor.map(plan, box, steps, CHUNK_COLUMNS * element_bytes));
    }
}

/// The GEMM's launch, as yet without the epilogue's arguments. Appends any packing launches.
Launch gemm_launch(Plan& plan, const Problem& problem, const WgradOperands& operands,
                   const WgradConfig& config, const DeviceFacts& device) {
    const Correlation& shape = operands.shape;
    WgradDesign design(operands, config, *operands.box(config));
    kernel::HopperTiling& tiling = design.tiling;
    tiling.partials_per_split = static_cast<int>(problem.w.element_count());
    tiling.layout = *design.layout(device);

    Launch launch = launch_of(
        {"kernels_cl/nvidia/hopper/convolution/wgrad/kernel.cl"}, "convolve_hopper_wgrad",
        {config.tile_n, design.tile.step_mmas, tiling.tiles.count,
         divide_up(tiling.boxes.grid.count, config.splits), operands.uses_cp_async() ? 2 : 1},
        device);
    const int loads_of_part = config.has_halo != 0 ? 1 : config.tile_n / CHUNK_COLUMNS;
    launch.program.define({{"A_TRANSPOSED", operands.gradient.major_axis == MajorAxis::inner},
                           {"B_TRANSPOSED", operands.input.major_axis == MajorAxis::inner},
                           {"INPUT_LOADS", design.tile.loaded_parts() * loads_of_part},
                           {"GRADIENT_COPY_WIDTH", operands.gradient.copy_width},
                           {"INPUT_COPY_WIDTH", operands.input.copy_width}});
    append_source(launch, plan, operands.input, design.patch,
                  lengths_of<int>(shape, &Axis::stride));
    append_source(launch, plan, operands.gradient, design.box, {1, 1, 1});
    launch.arguments.insert(launch.arguments.end(), {constant(shape), constant(tiling),
                                                     constant(operands.weights_packing)});
    return launch;
}

/// Whether ConvMatrixCore's smaller tiles win. It fills them with the channels of several taps, and
/// spreads a short K over more of the device.
bool suits_smaller_tiles(const Problem& problem, const DeviceFacts& device) {
    constexpr int few_positions = 320;
    if (!is_16_bit(problem.w.type) || is_launch_bound(problem)) return false;
    const Correlation forward = lower_forward(problem);
    const int64_t columns = forward.channels * tap_count(forward);
    const bool is_one_tile = std::max<int64_t>(forward.filters, columns) <= CHUNK_COLUMNS &&
                             forward.axes[width].stride == 1;
    const bool has_half_lines = 2 * std::max(forward.channels, forward.filters) <= CHUNK_COLUMNS;
    const bool is_brief =
        forward.images * position_count(forward) <= few_positions && tap_count(forward) > 1;
    return is_one_tile || ((has_half_lines || is_brief) && !gathers(problem, device));
}

struct HopperWgrad {
    static Refusal refusal(const Problem& problem, const DeviceFacts& device) {
        if (const Refusal reason = common_refusal(problem, device); !reason.empty()) return reason;
        if (problem.direction != Direction::backward_weights) return "the weight gradient";
        // cp.async loads only what would otherwise be packed, so the limits of packing also keep
        // its offsets within 32 bits.
        const WgradOperands operands(lower_forward(problem), problem.w.type, false);
        const bool packs = operands.input.packing || operands.gradient.packing;
        const View& weights = operands.weights_packing.source;
        return first_unmet({
            {is_16_bit(problem.w.type) || operands.are_k_major(),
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

    static bool suits(const Problem& problem, const DeviceFacts& device) {
        if (suits_smaller_tiles(problem, device)) return false;
        const WgradOperands operands(lower_forward(problem), problem.w.type, true);
        return !(operands.input.packing || operands.gradient.packing) ||
               repays_packing(problem, device);
    }

    static std::vector<WgradConfig> configs(const Problem& problem, const DeviceFacts& device) {
        std::vector<std::pair<double, WgradConfig>> estimates;
        for (const bool uses_cp_async : {false, true}) {
            const WgradOperands operands(lower_forward(problem), problem.w.type, uses_cp_async);
            if (operands.uses_cp_async() == uses_cp_async)
                add_estimates(estimates, problem, operands, device_for(operands, device));
        }
        return gemm::likeliest(std::move(estimates));
    }

    static Plan plan(const Problem& problem, const DeviceFacts& device, const WgradConfig& config) {
        const WgradPartials partials(problem, config.splits);
        Plan plan;
        Correlation forward = lower_forward(problem);
        const WgradOperands unsplit(forward, problem.w.type, config.uses_cp_async != 0);
        const WgradDesign design(unsplit, config, *unsplit.box(config));
        const bool is_split = design.has_partial_sums(problem);
        if (is_split) {
            forward.weights = partials.view();
            plan.reserve(problem.w.element_count() * config.splits * size_of(miopenFloat));
        }
        const WgradOperands operands(forward, problem.w.type, config.uses_cp_async != 0);
        Launch launch = gemm_launch(plan, problem, operands, config, device_for(operands, device));
        append_epilogue(launch, problem.w.type, lower(problem).epilogue, is_split,
                        stores_pairs(operands.weights_packing) ? 2 : 1);
        plan.launches.push_back(std::move(launch));
        if (is_split) partials.append_reduction(plan, problem, device, design.overhangs);
        return plan;
    }
};

}  // namespace

extern constexpr Solver hopper_wgrad_solver =
    make_solver<HopperWgrad>({5, "ConvHopperWeights", miopenConvolutionAlgoImplicitGEMM});

}  // namespace tandem::convolution

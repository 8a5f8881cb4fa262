// ConvHopperPlanes: fprop and dgrad on wgmma, which reads an NCHW input in place
// (kernels_cl/nvidia/hopper/convolution/nchw/kernel.cl).
#include <numeric>
#include <ranges>
#include <utility>

#include "core/ops/convolution/nvidia/hopper/nhwc/design.hpp"
#include "core/ops/convolution/portable/register_store.hpp"

namespace tandem::kernel {
#include "kernels_cl/nvidia/hopper/convolution/nchw/tiling.h"
}

namespace tandem::convolution {

extern const Solver hopper_solver;

namespace {

using namespace hopper;

/// Rewrites a strided dgrad's axis as one over the undilated input, with the taps of all its
/// phases. Returns how to pack the weights to match.
PackedAxis undilate(Axis& axis) {
    const int input_dilation = axis.input_dilation;
    if (input_dilation == 1 || (axis.taps == 1 && axis.padding == 0)) return verbatim(axis.taps);
    const int before = axis.padding / input_dilation;
    const PackedAxis packed{.length = axis.taps,
                            .step = input_dilation,
                            .padding = input_dilation * before - axis.padding + input_dilation - 1,
                            .fold = fast_divmod(input_dilation)};
    axis.taps =
        before + static_cast<int>(divide_up(axis.taps - 1 - axis.padding, input_dilation)) + 1;
    axis.padding = before;
    return packed;
}

/// Each pitch may compile its own program, so pitches are rounded to four values per power of two.
/// The added 8 puts the four channels that a wave reads at once in different banks.
int64_t pitch_for(int64_t elements) {
    const auto step = std::max<int64_t>(std::bit_floor<std::uint64_t>(elements) / 4, 16);
    return round_up(elements - 8, step) + 8;
}

/// A correlation as the kernel sees it: each channel's planes lie end to end (nchw/tiling.h), and a
/// strided dgrad has no input dilation, but a filter for each phase.
class FlatInput {
public:
    /// What the constructor needs of a problem's shape.
    static Refusal refusal(const Problem& problem) {
        Correlation shape = lower(problem);
        if (tap_count(shape) == 1) merge_axes(shape);
        const Axis& layers = shape.axes[0];
        const auto can_undilate = [](const Axis& axis) {
            return axis.input_dilation == 1 || (axis.input_dilation == 2 && axis.dilation == 1 &&
                                                axis.padding >= 0 && axis.padding < axis.taps);
        };
        return first_unmet({
            {problem.direction != Direction::backward_weights,
             "the forward direction or the data gradient"},
            {layers.input == 1 && layers.taps == 1 && layers.output == 1 && layers.padding == 0 &&
                 layers.input_dilation == 1,
             "two spatial axes, or a 1x1x1 filter"},
            {shape.input.spatial[width] == 1 && shape.epilogue.output.spatial[width] == 1,
             "the channels first, in rows of more than one element"},
            {std::ranges::all_of(shape.axes, can_undilate),
             "in a data gradient, strides of at most 2, and with those no dilation or wide "
             "padding"},
        });
    }

    explicit FlatInput(const Problem& problem)
        : shape(lower(problem)), vector_(vector_elements(problem.w.type)) {
        const DataType type = problem.w.type;
        const MappedTensor whole = weights_of(shape, type);
        std::array<PackedAxis, SPATIAL_AXES> axes{};
        for (int index = 0; index < SPATIAL_AXES; ++index) {
            axes[index] = undilate(shape.axes[index]);
            phases_[index] = static_cast<int>(axes[index].fold.value);
        }
        if (phases_[height] * phases_[width] > 1) {
            weights = packed_by_phase(whole, axes, lengths_of<int>(shape, &Axis::taps));
        } else {
            make_weights_ascend(shape);
            if (tap_count(shape) == 1) merge_axes(shape);
            weights = mapped_weights(shape, type);
        }
        weights.is_constant = problem.has_packed_weights;
        grid = shape;
        for (Axis& axis : grid.axes) {
            axis.output =
                static_cast<int>(divide_up(axis.output, std::exchange(axis.input_dilation, 1)));
        }

        const View& view = shape.input;
        const int64_t elements =
            (shape.axes[height].input - 1) * view.spatial[height] + shape.axes[width].input;
        end_ = view.offset + (shape.images - 1) * view.outer + (shape.channels - 1) * view.inner +
               elements;
        // A plane that starts inside a vector is copied from that vector's start.
        most_skew_ = vector_ - std::gcd(view.inner % vector_, vector_);
        plane_ = round_up(elements + most_skew_, vector_);
    }

    /// What the producer needs of the input's layout.
    [[nodiscard]] Refusal layout_refusal(bool needs_wide_index) const {
        return first_unmet({
            {(shape.input.offset | shape.input.outer | end_) % vector_ == 0,
             "input images that start and end at multiples of 16 bytes"},
            // Each output reads further on than the one before, unless the padding is wide.
            {step_to_row() >= 0 && step_to_image() >= 0,
             "no more outputs along an axis than strides fit in the input"},
            {!needs_wide_index &&
                 std::max(end_, shape.images * plane_) <= kernel::max_narrow_index / 2,
             "fewer than 2^30 elements"},
        });
    }

    /// Whether neighbouring outputs read neighbouring 16-bit elements, in aligned pairs that never
    /// straddle rows.
    [[nodiscard]] bool has_pairs() const {
        // With many more taps unrolled, the widest tiles run out of registers.
        constexpr int most_unrolled_taps = 3;
        const Axis& columns = grid.axes[width];
        const int64_t all =
            grid.input.inner | grid.input.spatial[height] | columns.input | columns.output;
        return is_16_bit(weights.type) && all % 2 == 0 && columns.stride == 1 &&
               std::abs(columns.dilation) == 1 && columns.taps <= most_unrolled_taps;
    }

    /// Nothing, if a span would be far too long for local memory.
    [[nodiscard]] std::optional<kernel::Spans> spans(int positions) const {
        constexpr int64_t longest = 1 << 16;
        const auto& [layers, rows, columns] = grid.axes;
        const auto crossing = [&](int64_t outputs, int64_t step) {
            return divide_up(positions - 1, outputs) * std::max<int64_t>(step - columns.stride, 0);
        };
        const int64_t down = int64_t{rows.taps - 1} * rows.dilation * grid.input.spatial[height];
        const int64_t across = int64_t{columns.taps - 1} * columns.dilation;
        const int64_t length = int64_t{positions - 1} * columns.stride + 1 + std::abs(down) +
                               std::abs(across) + crossing(columns.output, step_to_row()) +
                               crossing(position_count(grid), step_to_image());
        if (length > longest) return std::nullopt;
        const bool starts_aligned = length == positions && rows.output == 1 && rows.padding == 0 &&
                                    columns.padding == 0 && plane_ == columns.output;
        const int64_t vectors =
            divide_up(length + (starts_aligned ? 0 : vector_ - 1) + most_skew_, vector_);
        return kernel::Spans{
            .plane = fast_divmod(plane_),
            .lead = static_cast<int>(-std::min<int64_t>(down, 0) - std::min<int64_t>(across, 0)),
            .vectors = static_cast<int>(vectors),
            .pitch = static_cast<int>(pitch_for(vectors * vector_) + grid.input.inner % vector_),
            .last_vector = static_cast<int>(end_ - vector_)};
    }

    /// The phases along an axis that meet any tap, and so take a column of wgmma's N.
    [[nodiscard]] int phases(int axis) const { return phases_[axis]; }

    Correlation shape;  ///< Keeps a dgrad's stride as input_dilation, for the store.
    Correlation grid;   ///< The same, with one output for each row of the GEMM.
    MappedTensor weights;

private:
    /// From the last position of a row to the first of the next, and likewise between images.
    [[nodiscard]] int64_t step_to_row() const {
        const auto& [layers, rows, columns] = grid.axes;
        if (rows.output == 1) return 0;
        return rows.stride * grid.input.spatial[height] -
               int64_t{columns.output - 1} * columns.stride;
    }

    [[nodiscard]] int64_t step_to_image() const {
        const auto& [layers, rows, columns] = grid.axes;
        if (grid.images == 1) return 0;
        return plane_ - int64_t{rows.output - 1} * rows.stride * grid.input.spatial[height] -
               int64_t{columns.output - 1} * columns.stride;
    }

    Spatial phases_{1, 1, 1};
    int64_t vector_;
    int64_t most_skew_;
    int64_t plane_;
    int64_t end_;
};

struct NchwConfig {
    int tile_n;      ///< The filters, times the phases of a strided dgrad.
    int row_blocks;  ///< Of 64 positions, for each consumer.
    int step_mmas;

    [[nodiscard]] int positions() const { return CONSUMERS * row_blocks * BLOCK_POSITIONS; }
};

/// Nothing, if the configuration does not fit in local memory.
std::optional<kernel::NchwTiling> tiling_of(const FlatInput& input, const NchwConfig& config,
                                            const DeviceFacts& device) {
    const std::optional<kernel::Spans> spans = input.spans(config.positions());
    if (!spans) return std::nullopt;
    const Correlation& shape = input.grid;
    const int k_bytes = config.step_mmas * WGMMA_K_BYTES;
    const int filter_bytes = config.tile_n * k_bytes;
    const int span_bytes = static_cast<int>(round_up(spans->pitch * k_bytes, LINE_BYTES));
    const int staged_rows = STAGED_ACCUMULATORS / (config.row_blocks * BLOCK_POSITIONS);
    const int staging_bytes =
        (STAGED_ACCUMULATORS + staged_rows * STAGING_PADDING) * size_of(miopenFloat) +
        config.tile_n * STAGED_SCALE_BYTES;
    const IndexShape positions = index_shape(shape.images, lengths_of(shape, &Axis::output));
    const int64_t filter_tiles = divide_up(input.weights.outer_length, config.tile_n);
    const kernel::TileGrid tiles{
        .m = fast_divmod(filter_tiles),
        .count = static_cast<int>(filter_tiles * divide_up(positions.count, config.positions()))};
    const int64_t channel_tiles =
        divide_up(int64_t{shape.channels} * size_of(input.weights.type), k_bytes);
    std::optional<kernel::LocalLayout> layout = fit_pipelines(
        {.stage_bytes = filter_bytes, .loaded_bytes = filter_bytes}, {.stage_bytes = span_bytes},
        static_cast<int>(tap_count(shape)), CONSUMERS * staging_bytes, device);
    if (!layout) return std::nullopt;
    layout->a_blocks = config.tile_n / BLOCK_FILTERS;
    layout->a_block_bytes = BLOCK_FILTERS * k_bytes;
    return kernel::NchwTiling{
        .tiles = tiles,
        .positions = positions,
        .spans = *spans,
        .layout = with_resident_a(*layout, tiles, channel_tiles * tap_count(shape),
                                  CONSUMERS * staging_bytes, device),
        .channel_tiles = static_cast<int>(channel_tiles),
        .staging_bytes = staging_bytes};
}

/// How many neighbouring outputs one aligned access can store.
int output_width(const Correlation& shape) {
    const auto& [layers, rows, columns] = shape.axes;
    const View& view = shape.epilogue.output;
    const bool rows_follow_on = rows.input_dilation * columns.input_dilation == 1 &&
                                (rows.output == 1 || view.spatial[height] == columns.output);
    const int64_t contiguous =
        rows_follow_on ? position_count(shape) : columns.output | view.spatial[height];
    return static_cast<int>(
        std::gcd(contiguous | view.offset | view.outer | view.inner, register_store::width));
}

/// Without any packing. The consumers gather between their MMAs, so less overlaps than in the
/// other kernels.
double estimated_cycles(const FlatInput& input, const NchwConfig& config,
                        const kernel::NchwTiling& tiling, const DeviceFacts& device) {
    constexpr double least_step_cycles = 300;
    constexpr double cycles_between_steps = 120;
    constexpr double cycles_between_tiles = 900;
    constexpr double local_bytes_per_cycle = 160;
    constexpr double fetched_bytes_per_cycle = 46;
    constexpr double cost_of_gathering_in_bytes = 10;
    constexpr double slowdown = 1.11;
    constexpr double cycles_of_first_gather = 1000;
    const auto taps = static_cast<double>(tap_count(input.shape));
    const int k_bytes = config.step_mmas * WGMMA_K_BYTES;
    const double fetched = config.tile_n * k_bytes + static_cast<double>(tiling.spans.vectors) *
                                                         VECTOR_BYTES * k_bytes /
                                                         size_of(input.weights.type) / taps;
    const double step_mmas = CONSUMERS * config.row_blocks * config.step_mmas;
    const double gathered = BLOCK_POSITIONS * WGMMA_K_BYTES * cost_of_gathering_in_bytes /
                            (input.has_pairs() ? 4 : size_of(input.weights.type));
    const double read = step_mmas * (config.tile_n * WGMMA_K_BYTES + gathered);
    const double step =
        std::max({least_step_cycles, step_mmas * config.tile_n / 2,
                  (read + fetched) / local_bytes_per_cycle, fetched / fetched_bytes_per_cycle});
    const double cycles_per_output = 0.1 + 0.09 / std::pow(output_width(input.shape), 2);
    const double tile = tiling.channel_tiles * taps * (step + cycles_between_steps) +
                        cycles_between_tiles +
                        config.positions() * config.tile_n * cycles_per_output;
    const auto rounds = static_cast<double>(divide_up(tiling.tiles.count, device.compute_units));
    return starting_cycles(tiling.tiles.count, device) + cycles_of_first_gather +
           slowdown * rounds * tile;
}

/// Every configuration that fits, with its estimated cycles.
std::vector<std::pair<double, NchwConfig>> estimates_of(const Problem& problem,
                                                        const DeviceFacts& device) {
    constexpr int max_n = MAX_FILTER_BLOCKS * BLOCK_FILTERS;
    const FlatInput input(problem);
    const double packing = packing_cycles(input.weights, {}, device);
    const int64_t all_mmas =
        divide_up(int64_t{input.shape.channels} * size_of(input.weights.type), WGMMA_K_BYTES);
    std::vector<std::pair<double, NchwConfig>> estimates;
    for (int tile_n = BLOCK_FILTERS; tile_n <= max_n; tile_n += BLOCK_FILTERS) {
        if (tile_n - BLOCK_FILTERS >= input.weights.outer_length) break;
        for (int blocks = 1; blocks <= std::min(2, max_n / tile_n); ++blocks) {
            for (const int step_mmas : {4, 2, 1}) {
                const NchwConfig config{tile_n, blocks, step_mmas};
                const auto tiling = tiling_of(input, config, device);
                if (!tiling || step_mmas / 2 >= all_mmas) continue;
                estimates.emplace_back(packing + estimated_cycles(input, config, *tiling, device),
                                       config);
            }
        }
    }
    return estimates;
}

/// A pitch that is compiled in saves an addition for each gathered element. Each such pitch is a
/// program of its own, so only those of the usual plane sizes are.
int fixed_pitch(const FlatInput& input, const kernel::Spans& spans) {
    return spans.pitch * size_of(input.weights.type) % (VECTOR_BYTES / 2) == 0 ? spans.pitch : 0;
}

void define_gathering(ProgramSpec& program, const FlatInput& input) {
    program.define({{"MEETS_PADDING", !std::ranges::all_of(input.grid.axes, stays_inside)},
                    {"GATHERS_PAIRS", input.has_pairs()}});
    if (!input.has_pairs()) return;
    const Axis& columns = input.grid.axes[width];
    program.define({{"COLUMN_TAPS", columns.taps},
                    {"COLUMN_DILATION", columns.dilation},
                    {"STARTS_INSIDE_PAIR", columns.padding % 2 != 0}});
}

struct HopperNchw {
    static Refusal refusal(const Problem& problem, const DeviceFacts& device) {
        if (const Refusal reason = common_refusal(problem, device); !reason.empty()) return reason;
        if (const Refusal reason = register_store::refusal(problem, device); !reason.empty())
            return reason;
        if (const Refusal reason = FlatInput::refusal(problem); !reason.empty()) return reason;
        const Refusal reason = FlatInput(problem).layout_refusal(problem.needs_wide_index());
        if (!reason.empty()) return reason;
        return configs(problem, device).empty() ? "rows that fit in local memory" : "";
    }

    /// ConvHopper has the quicker mainloop and smaller tiles, but packs the input unless the filter
    /// is 1x1.
    static bool suits(const Problem& problem, const DeviceFacts& device) {
        // The pitch of the spans, and so the program, follows the length of a row.
        if (tap_count(FlatInput(problem).grid) > 1 && is_lone_large_image(problem)) return false;
        if (is_launch_bound(problem)) return false;
        if (!hopper_solver.refusal(problem, device).empty()) return true;
        const auto least = [](const auto& estimates) {
            return std::ranges::min(estimates | std::views::keys);
        };
        return least(estimates_of(problem, device)) < least(nhwc_estimates(problem, device));
    }

    static std::vector<NchwConfig> configs(const Problem& problem, const DeviceFacts& device) {
        return gemm::likeliest(estimates_of(problem, device));
    }

    static Plan plan(const Problem& problem, const DeviceFacts& device, const NchwConfig& config) {
        const FlatInput input(problem);
        const kernel::NchwTiling tiling = *tiling_of(input, config, device);
        const MappedTensor& weights = input.weights;
        const int store_width = output_width(input.shape);
        const Correlation plain = lower(problem);
        const bool has_zero_taps =
            tap_count(input.shape) * input.phases(height) * input.phases(width) > tap_count(plain);

        Plan plan;
        Launch launch = launch_of(
            register_store::program("kernels_cl/nvidia/hopper/convolution/nchw/kernel.cl", problem,
                                    device, {false, store_width},
                                    {{"EPILOGUE_STEPS", input.shape.epilogue.steps},
                                     {"OMITS_NORM_PARAMETERS", !problem.epilogue.statistics},
                                     {"HAS_ZERO_TAPS", has_zero_taps},
                                     {"ROW_BLOCKS", config.row_blocks},
                                     {"FIXED_PITCH", fixed_pitch(input, tiling.spans)},
                                     {"DGRAD_STRIDE_H", input.shape.axes[height].input_dilation},
                                     {"DGRAD_STRIDE_W", input.shape.axes[width].input_dilation},
                                     {"ROW_PHASES", input.phases(height)},
                                     {"COLUMN_PHASES", input.phases(width)},
                                     {"A_TRANSPOSED", weights.major_axis == MajorAxis::outer}}),
            "convolve_hopper_nchw",
            {config.tile_n, config.step_mmas, tiling.tiles.count,
             tiling.channel_tiles * tap_count(input.shape)},
            device);
        define_gathering(launch.program, input);
        launch.arguments = {BufferArgument{slot::input, VECTOR_BYTES},
                            weights.map(plan, {.images = BLOCK_FILTERS}, {1, 1, 1},
                                        config.step_mmas * WGMMA_K_BYTES),
                            constant(input.shape), constant(tiling)};
        gemm::append_epilogue_arguments(launch.arguments, problem.w.type,
                                        store_width * size_of(problem.w.type),
                                        problem.epilogue.statistics.has_value());
        if (has_zero_taps) {
            launch.arguments.insert(launch.arguments.end(),
                                    {constant(plain), BufferArgument{slot::weights}});
        }
        plan.launches.push_back(std::move(launch));
        return plan;
    }
};

}  // namespace

extern constexpr Solver hopper_nchw_solver =
    make_solver<HopperNchw>({6, "ConvHopperPlanes", miopenConvolutionAlgoImplicitGEMM});

}  // namespace tandem::convolution

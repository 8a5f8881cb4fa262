// A correlation on Hopper's tensor cores of an input with its channels first, which it reads where
// it lies (kernels_cl/nvidia/hopper/planes).
#include <numeric>

#include "core/ops/convolution/nvidia/hopper/flat_input.hpp"
#include "core/ops/convolution/portable/register_store.hpp"

namespace tandem::convolution {
namespace {

using namespace hopper;
using kernel::fast_divmod;

struct NchwConfig {
    int columns;
    int row_blocks;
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
    const int filter_bytes = config.columns * k_bytes;
    const int span_bytes = static_cast<int>(round_up(spans->pitch * k_bytes, LINE_BYTES));
    const int staged_rows = STAGED_ACCUMULATORS / (config.row_blocks * BLOCK_POSITIONS);
    const int staging_bytes =
        (STAGED_ACCUMULATORS + staged_rows * STAGING_PADDING) * size_of(miopenFloat) +
        config.columns * STAGED_SCALE_BYTES;
    const IndexShape positions = index_shape(shape.images, lengths_of(shape, &Axis::output));
    const int64_t filter_tiles = divide_up(input.weights.outer_length, config.columns);
    const kernel::TileGrid tiles{
        .m = fast_divmod(filter_tiles),
        .count = static_cast<int>(filter_tiles * divide_up(positions.count, config.positions()))};
    const int64_t slices =
        divide_up(int64_t{shape.channels} * size_of(input.weights.type), k_bytes);
    std::optional<kernel::LocalLayout> layout = fit_pipelines(
        {.stage_bytes = filter_bytes, .loaded_bytes = filter_bytes}, {.stage_bytes = span_bytes},
        static_cast<int>(tap_count(shape)), CONSUMERS * staging_bytes, device);
    if (!layout) return std::nullopt;
    layout->a_blocks = config.columns / BLOCK_FILTERS;
    layout->a_block_bytes = BLOCK_FILTERS * k_bytes;
    return kernel::NchwTiling{.tiles = tiles,
                              .positions = positions,
                              .spans = *spans,
                              .layout = with_resident_a(*layout, tiles, slices * tap_count(shape),
                                                        CONSUMERS * staging_bytes, device),
                              .slices = static_cast<int>(slices),
                              .staging_bytes = staging_bytes};
}

double estimated_cycles(const FlatInput& input, const NchwConfig& config,
                        const kernel::NchwTiling& tiling, const DeviceFacts& device) {
    // Fitted to the workloads on an H100.
    constexpr double cycles_between_steps = 120;
    constexpr double cycles_between_tiles = 900;
    constexpr double sums_stored_per_cycle = 10;
    constexpr double cost_of_gathering_in_bytes = 10;
    const auto taps = static_cast<double>(tap_count(input.shape));
    const int k_bytes = config.step_mmas * WGMMA_K_BYTES;
    const double fetched = config.columns * k_bytes + static_cast<double>(tiling.spans.vectors) *
                                                          VECTOR_BYTES * k_bytes /
                                                          size_of(input.weights.type) / taps;
    const double step_mmas = CONSUMERS * config.row_blocks * config.step_mmas;
    const double gathered = BLOCK_POSITIONS * WGMMA_K_BYTES * cost_of_gathering_in_bytes /
                            (input.has_pairs() ? 4 : size_of(input.weights.type));
    const double step =
        step_cycles({.multiplying = step_mmas * config.columns / 2,
                     .read = step_mmas * (config.columns * WGMMA_K_BYTES + gathered),
                     .fetched = fetched},
                    tiling.tiles.count, device);
    const double tile = tiling.slices * taps * (step + cycles_between_steps) +
                        cycles_between_tiles +
                        config.positions() * config.columns / sums_stored_per_cycle;
    return static_cast<double>(divide_up(tiling.tiles.count, device.compute_units)) * tile;
}

/// How many neighbouring outputs one aligned access can store.
int output_width(const Correlation& shape) {
    const auto& [layers, rows, columns] = shape.axes;
    const View& view = shape.epilogue.output;
    const bool rows_follow_on = rows.input_dilation * columns.input_dilation == 1 &&
                                (rows.output == 1 || view.spatial[height] == columns.output);
    const int64_t run =
        rows_follow_on ? position_count(shape) : columns.output | view.spatial[height];
    return static_cast<int>(
        std::gcd(run | view.offset | view.outer | view.inner, register_store::width));
}

/// A pitch that is built into the program saves an addition for each element that is gathered. Only
/// those of the usual sizes of plane are, since each is a program of its own.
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
    using Problem = convolution::Problem;
    using Config = NchwConfig;

    static Refusal refusal(const Problem& problem, const DeviceFacts& device) {
        if (const Refusal reason = common_refusal(problem, device); !reason.empty()) return reason;
        if (const Refusal reason = register_store::refusal(problem, device); !reason.empty())
            return reason;
        if (const Refusal reason = FlatInput::refusal(problem); !reason.empty()) return reason;
        const FlatInput input(problem);
        const Refusal reason = first_unmet({
            {input.has_whole_vectors(), "input images that start and end at multiples of 16 bytes"},
            {input.is_read_in_order(),
             "no more outputs along an axis than strides fit in the input"},
            {!problem.needs_wide_index() && input.fits_narrow_index(), "fewer than 2^30 elements"},
        });
        if (!reason.empty()) return reason;
        return configs(problem, device).empty() ? "rows that fit in local memory" : "";
    }

    /// ConvHopper's packed copy costs a pass over the input. In return it holds only what is read,
    /// and its tiles can be small.
    static bool suits(const Problem& problem, const DeviceFacts& device) {
        constexpr int64_t usual_tile = 128;
        const FlatInput input(problem);
        const Correlation& grid = input.grid;
        const int64_t tiles = divide_up(grid.images * position_count(grid), usual_tile) *
                              divide_up(input.weights.outer_length, usual_tile);
        const bool skips_input =
            tap_count(grid) == 1 && grid.axes[height].stride * grid.axes[width].stride > 1;
        const bool fills_products = grid.channels * size_of(input.weights.type) >= WGMMA_K_BYTES;
        // ConvHopper cannot store a strided gradient in runs, but it can a whole small plane.
        const bool is_spaced = position_count(input.shape) > position_count(grid);
        const bool stores_well =
            is_spaced || !is_16_bit(input.weights.type) || output_width(input.shape) > 1;
        return 3 * tiles >= device.compute_units && !skips_input && fills_products && stores_well;
    }

    static std::vector<Config> configs(const Problem& problem, const DeviceFacts& device) {
        constexpr int most_columns = MAX_FILTER_BLOCKS * BLOCK_FILTERS;
        const FlatInput input(problem);
        const int64_t all_mmas =
            divide_up(int64_t{input.shape.channels} * size_of(input.weights.type), WGMMA_K_BYTES);
        std::vector<std::pair<double, Config>> estimates;
        for (int columns = BLOCK_FILTERS; columns <= most_columns; columns += BLOCK_FILTERS) {
            if (columns - BLOCK_FILTERS >= input.weights.outer_length) break;
            for (int blocks = 1; blocks <= std::min(2, most_columns / columns); ++blocks) {
                for (const int step_mmas : {4, 2, 1}) {
                    const Config config{columns, blocks, step_mmas};
                    const auto tiling = tiling_of(input, config, device);
                    if (!tiling || step_mmas / 2 >= all_mmas) continue;
                    estimates.emplace_back(estimated_cycles(input, config, *tiling, device),
                                           config);
                }
            }
        }
        return likeliest(std::move(estimates));
    }

    static Plan plan(const Problem& problem, const DeviceFacts& device, const Config& config) {
        const FlatInput input(problem);
        const kernel::NchwTiling tiling = *tiling_of(input, config, device);
        MappedTensor weights = input.weights;
        weights.is_constant = problem.has_packed_weights;
        const int run = output_width(input.shape);
        const Correlation plain = lower(problem);
        const bool has_zero_taps =
            tap_count(input.shape) * input.phases(height) * input.phases(width) > tap_count(plain);

        Plan plan;
        Launch launch = launch_of(
            register_store::program("kernels_cl/nvidia/hopper/convolution/nchw/kernel.cl", problem,
                                    device, {false, run},
                                    {{"EPILOGUE_STEPS", input.shape.epilogue.steps},

                                     {"HAS_ZERO_TAPS", has_zero_taps},
                                     {"ROW_BLOCKS", config.row_blocks},
                                     {"FIXED_PITCH", fixed_pitch(input, tiling.spans)},
                                     {"ROW_SPACING", input.shape.axes[height].input_dilation},
                                     {"COLUMN_SPACING", input.shape.axes[width].input_dilation},
                                     {"ROW_PHASES", input.phases(height)},
                                     {"COLUMN_PHASES", input.phases(width)},
                                     {"A_TRANSPOSED", weights.lines == Lines::along_outer}}),
            "convolve_hopper_nchw",
            {config.columns, config.step_mmas, tiling.tiles.count,
             tiling.slices * tap_count(input.shape)},
            device);
        define_gathering(launch.program, input);
        launch.arguments = {BufferArgument{slot::input, VECTOR_BYTES},
                            weights.map(plan, {.images = BLOCK_FILTERS}, {1, 1, 1},
                                        config.step_mmas * WGMMA_K_BYTES),
                            constant(input.shape), constant(tiling)};
        append_epilogue_arguments(launch.arguments, problem, run * size_of(input.weights.type));
        if (has_zero_taps) {
            launch.arguments.insert(launch.arguments.end(),
                                    {constant(plain), BufferArgument{slot::weights}});
        }
        plan.launches.push_back(std::move(launch));
        return plan;
    }
};

}  // namespace

extern constexpr Solver hopper_planes_solver =
    make_solver<HopperNchw>({6, "ConvHopperPlanes", miopenConvolutionAlgoImplicitGEMM});

}  // namespace tandem::convolution

// A correlation on Hopper's tensor cores of an input with its channels first, which it reads where
// it lies (kernels_cl/nvidia/hopper/planes).
#include <numeric>

#include "core/ops/convolution/nvidia/hopper/planes/line.hpp"
#include "core/ops/convolution/portable/terms_store.hpp"
#include "core/ops/convolution/solvers.hpp"

namespace tandem::convolution {
namespace {

using namespace hopper;
using kernel::make_divisor;

struct PlanesConfig {
    int columns;
    int row_blocks;
    int products;

    [[nodiscard]] int positions() const { return WARPGROUPS * row_blocks * BLOCK_POSITIONS; }
};

/// Nothing, if the configuration does not fit in local memory.
std::optional<kernel::PlanesTiling> tiling_of(const Line& line, const PlanesConfig& config,
                                              const DeviceFacts& device) {
    const std::optional<kernel::Spans> spans = line.spans(config.positions());
    if (!spans) return std::nullopt;
    const Correlation& shape = line.grid;
    const int depth_bytes = config.products * product_bytes;
    const int filter_bytes = config.columns * depth_bytes;
    const int span_bytes = static_cast<int>(round_up(spans->pitch * depth_bytes, LINE_BYTES));
    const int staged_rows = STAGED_SUMS / (config.row_blocks * BLOCK_POSITIONS);
    const int staging_bytes = (STAGED_SUMS + staged_rows * STAGING_PADDING) * size_of(miopenFloat) +
                              config.columns * STAGED_TERMS_BYTES;
    const kernel::Digits positions = make_digits(shape.images, lengths_of(shape, &Axis::output));
    const int64_t filter_tiles = divide_up(line.weights.outer_length, config.columns);
    const kernel::Tiles tiles{
        .filters = make_divisor(filter_tiles),
        .count = static_cast<int>(filter_tiles * divide_up(positions.count, config.positions()))};
    const int64_t slices =
        divide_up(int64_t{shape.channels} * size_of(line.weights.type), depth_bytes);
    std::optional<kernel::LocalLayout> layout = fit_rings(
        {.slot_bytes = filter_bytes, .loaded_bytes = filter_bytes}, {.slot_bytes = span_bytes},
        static_cast<int>(tap_count(shape)), WARPGROUPS * staging_bytes, device);
    if (!layout) return std::nullopt;
    layout->filter_blocks = config.columns / BLOCK_FILTERS;
    layout->block_bytes = BLOCK_FILTERS * depth_bytes;
    return kernel::PlanesTiling{.tiles = tiles,
                                .positions = positions,
                                .spans = *spans,
                                .layout = keeping_filters(*layout, tiles, slices * tap_count(shape),
                                                          WARPGROUPS * staging_bytes, device),
                                .slices = static_cast<int>(slices),
                                .staging_bytes = staging_bytes};
}

double estimated_cycles(const Line& line, const PlanesConfig& config,
                        const kernel::PlanesTiling& tiling, const DeviceFacts& device) {
    // Fitted to the workloads on an H100.
    constexpr double cycles_between_steps = 120;
    constexpr double cycles_between_tiles = 900;
    constexpr double sums_stored_per_cycle = 10;
    constexpr double cost_of_gathering_in_bytes = 10;
    const auto taps = static_cast<double>(tap_count(line.shape));
    const int depth_bytes = config.products * product_bytes;
    const double fetched = config.columns * depth_bytes + static_cast<double>(tiling.spans.pieces) *
                                                              PIECE_BYTES * depth_bytes /
                                                              size_of(line.weights.type) / taps;
    const double products = WARPGROUPS * config.row_blocks * config.products;
    const double gathered = BLOCK_POSITIONS * product_bytes * cost_of_gathering_in_bytes /
                            (line.has_pairs() ? 4 : size_of(line.weights.type));
    const double step = step_cycles({.multiplying = products * config.columns / 2,
                                     .read = products * (config.columns * product_bytes + gathered),
                                     .fetched = fetched},
                                    tiling.tiles.count, device);
    const double tile = tiling.slices * taps * (step + cycles_between_steps) +
                        cycles_between_tiles +
                        config.positions() * config.columns / sums_stored_per_cycle;
    return static_cast<double>(divide_up(tiling.tiles.count, device.compute_units)) * tile;
}

/// How many neighbouring outputs one aligned access can store.
int output_run(const Correlation& shape) {
    const auto& [layers, rows, columns] = shape.axes;
    const View& view = shape.output;
    const bool rows_follow_on = rows.spacing * columns.spacing == 1 &&
                                (rows.output == 1 || view.spatial[height] == columns.output);
    const int64_t run =
        rows_follow_on ? position_count(shape) : columns.output | view.spatial[height];
    return static_cast<int>(
        std::gcd(run | view.offset | view.outer | view.inner, terms_store::run));
}

/// A pitch that is built into the program saves an addition for each element that is gathered. Only
/// those of the usual sizes of plane are, since each is a program of its own.
int fixed_pitch(const Line& line, const kernel::Spans& spans) {
    return spans.pitch * size_of(line.weights.type) % (PIECE_BYTES / 2) == 0 ? spans.pitch : 0;
}

void define_gathering(ProgramSpec& program, const Line& line) {
    program.define({{"MEETS_PADDING", !std::ranges::all_of(line.grid.axes, stays_inside)},
                    {"GATHERS_PAIRS", line.has_pairs()}});
    if (!line.has_pairs()) return;
    const Axis& columns = line.grid.axes[width];
    program.define({{"COLUMN_TAPS", columns.taps},
                    {"COLUMN_DILATION", columns.dilation},
                    {"STARTS_INSIDE_PAIR", columns.padding % 2 != 0}});
}

struct HopperPlanes {
    using Problem = convolution::Problem;
    using Config = PlanesConfig;

    static Refusal refusal(const Problem& problem, const DeviceFacts& device) {
        if (const Refusal reason = hopper::refusal(problem, device); !reason.empty()) return reason;
        if (const Refusal reason = terms_store::refusal(problem, device); !reason.empty())
            return reason;
        if (const Refusal reason = Line::refusal(problem); !reason.empty()) return reason;
        const Line line(problem);
        const Refusal reason = first_unmet({
            {line.has_whole_pieces(), "input images that start and end at multiples of 16 bytes"},
            {line.is_read_in_order(),
             "no more outputs along an axis than strides fit in the input"},
            {!problem.needs_wide_index() && line.fits_narrow_index(), "fewer than 2^30 elements"},
        });
        if (!reason.empty()) return reason;
        return configs(problem, device).empty() ? "rows that fit in local memory" : "";
    }

    /// ConvHopper's packed copy costs a pass over the input. In return it holds only what is read,
    /// and its tiles can be small.
    static bool suits(const Problem& problem, const DeviceFacts& device) {
        constexpr int64_t usual_tile = 128;
        const Line line(problem);
        const Correlation& grid = line.grid;
        const int64_t tiles = divide_up(grid.images * position_count(grid), usual_tile) *
                              divide_up(line.weights.outer_length, usual_tile);
        const bool skips_input =
            tap_count(grid) == 1 && grid.axes[height].stride * grid.axes[width].stride > 1;
        const bool fills_products = grid.channels * size_of(line.weights.type) >= product_bytes;
        // ConvHopper cannot store a strided gradient in runs, but it can a whole small plane.
        const bool is_spaced = position_count(line.shape) > position_count(grid);
        const bool stores_well =
            is_spaced || !is_16_bit(line.weights.type) || output_run(line.shape) > 1;
        return 3 * tiles >= device.compute_units && !skips_input && fills_products && stores_well;
    }

    static std::vector<Config> configs(const Problem& problem, const DeviceFacts& device) {
        constexpr int most_columns = MAX_FILTER_BLOCKS * BLOCK_FILTERS;
        const Line line(problem);
        const int64_t all_products =
            divide_up(int64_t{line.shape.channels} * size_of(line.weights.type), product_bytes);
        std::vector<std::pair<double, Config>> estimates;
        for (int columns = BLOCK_FILTERS; columns <= most_columns; columns += BLOCK_FILTERS) {
            if (columns - BLOCK_FILTERS >= line.weights.outer_length) break;
            for (int blocks = 1; blocks <= std::min(2, most_columns / columns); ++blocks) {
                for (const int products : {4, 2, 1}) {
                    const Config config{columns, blocks, products};
                    const auto tiling = tiling_of(line, config, device);
                    if (!tiling || products / 2 >= all_products) continue;
                    estimates.emplace_back(estimated_cycles(line, config, *tiling, device), config);
                }
            }
        }
        return likeliest(std::move(estimates));
    }

    static Plan plan(const Problem& problem, const DeviceFacts& device, const Config& config) {
        const Line line(problem);
        const kernel::PlanesTiling tiling = *tiling_of(line, config, device);
        const MappedTensor& weights = line.weights;
        const int run = output_run(line.shape);
        const Correlation plain = lower(problem);
        const bool has_zero_taps =
            tap_count(line.shape) * line.phases(height) * line.phases(width) > tap_count(plain);

        Plan plan;
        Launch launch = launch_of(
            terms_store::program("kernels_cl/nvidia/hopper/planes/convolution.cl", problem, device,
                                 {false, run},
                                 {{"HOLDS_ROWS", 1},
                                  {"EPILOGUE_STEPS", line.shape.steps},
                                  {"EPILOGUE_ACTIVATION", line.shape.activation},
                                  {"HAS_ZERO_TAPS", has_zero_taps},
                                  {"ROW_BLOCKS", config.row_blocks},
                                  {"FIXED_PITCH", fixed_pitch(line, tiling.spans)},
                                  {"ROW_SPACING", line.shape.axes[height].spacing},
                                  {"COLUMN_SPACING", line.shape.axes[width].spacing},
                                  {"ROW_PHASES", line.phases(height)},
                                  {"COLUMN_PHASES", line.phases(width)},
                                  {"FILTERS_TRANSPOSED", weights.lines == Lines::along_outer}}),
            "convolve_planes",
            {config.columns, config.products, tiling.tiles.count,
             tiling.slices * tap_count(line.shape)},
            device);
        define_gathering(launch.program, line);
        launch.arguments = {BufferArgument{slot::input, PIECE_BYTES},
                            weights.map(plan, {.images = BLOCK_FILTERS}, {1, 1, 1},
                                        config.products * product_bytes),
                            constant(line.shape), constant(tiling)};
        append_epilogue_arguments(launch.arguments, problem, run * size_of(line.weights.type));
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
    make_solver<HopperPlanes>({6, "ConvHopperPlanes", miopenConvolutionAlgoImplicitGEMM});

}  // namespace tandem::convolution

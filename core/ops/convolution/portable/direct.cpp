// Direct convolution and its data gradient, for any filter and for 1x1 (direct.cl and pointwise.cl
// in kernels_cl/portable/convolution). Both have the tile of team_tile.cl.
#include "core/ops/convolution/portable/register_store.hpp"

namespace tandem::kernel {
#include "kernels_cl/portable/convolution/team_tile.h"
}

namespace tandem::convolution {
namespace {

/// The more teams a group has, the more filters and the fewer pixels its tile.
struct Teams {
    int count;

    [[nodiscard]] int filters() const { return count * THREAD_FILTERS; }
    [[nodiscard]] int pixels() const { return TEAM_TILE_THREADS / count * THREAD_PIXELS; }
    [[nodiscard]] int64_t filter_tiles(const Correlation& shape) const {
        return divide_up(shape.filters, filters());
    }

    [[nodiscard]] kernel::TeamTile tile(const Correlation& shape) const {
        return {.team_threads = kernel::fast_divmod(TEAM_TILE_THREADS / count),
                .filters = filters(),
                .filter_tiles = kernel::fast_divmod(filter_tiles(shape))};
    }

    [[nodiscard]] Grid grid(const Correlation& shape, int64_t pixel_tiles) const {
        return {TEAM_TILE_THREADS, {pixel_tiles * filter_tiles(shape), shape.groups, 1}};
    }

    /// In units of one tile's time. Each tile of filters reads the input again, at a small cost.
    [[nodiscard]] double estimated_time(const Correlation& shape, int64_t pixel_tiles,
                                        const DeviceFacts& device) const {
        const int64_t groups = pixel_tiles * filter_tiles(shape) * shape.groups;
        return static_cast<double>(divide_up(groups, device.compute_units)) * (1 + 0.25 / count);
    }
};

constexpr std::array<Teams, 3> team_choices{{{4}, {2}, {1}}};

/// A tile: its teams, and the rectangle that their pixels form.
struct Rectangle {
    Teams teams;
    int width;

    [[nodiscard]] int height(const Correlation& shape) const {
        return std::min(teams.pixels() / width, shape.axes[1].output);
    }

    [[nodiscard]] int64_t tile_count(const Correlation& shape) const {
        return output_blocks(shape, height(shape), width).count;
    }

    /// The input that a tile reads from one channel and layer.
    [[nodiscard]] gemm::SpatialLengths patch(const Correlation& shape) const {
        const auto reach = [](const Axis& axis, int64_t outputs) {
            return (outputs - 1) * axis.stride + std::max(axis.taps - 1L, 0L) * axis.dilation + 1;
        };
        return {1, reach(shape.axes[1], height(shape)), reach(shape.axes[2], width)};
    }

    /// How many channels fit in local memory together; perhaps none.
    [[nodiscard]] int chunk(const Correlation& shape) const {
        const auto [layers, rows, columns] = patch(shape);
        if (std::max(rows, columns) > STAGE_FLOATS) return 0;
        const int64_t taps = int64_t{shape.axes[1].taps} * shape.axes[2].taps;
        const int64_t floats = taps * (teams.filters() + WEIGHTS_PADDING) + rows * columns;
        return static_cast<int>(std::min<int64_t>(STAGE_FLOATS / floats, shape.channels));
    }

    [[nodiscard]] bool fits(const Correlation& shape) const {
        return chunk(shape) > 0 && tile_count(shape) * teams.filter_tiles(shape) <=
                                       Grid::max_threads / TEAM_TILE_THREADS;
    }
};

/// For each number of teams, the widths that cut a row evenly and fit every phase.
std::vector<Rectangle> rectangles_for(const std::vector<Correlation>& phases) {
    const int row = phases.front().axes[2].output;
    std::vector<Rectangle> list;
    for (const Teams teams : team_choices) {
        int previous = 0;
        for (const int widest : {teams.pixels(), 32, 16}) {
            const Rectangle tile{teams, even_part(row, widest)};
            const auto fits = [&](const Correlation& phase) { return tile.fits(phase); };
            if (tile.width != previous && std::ranges::all_of(phases, fits)) list.push_back(tile);
            previous = tile.width;
        }
    }
    return list;
}

Launch launch_of(const Problem& problem, const DeviceFacts& device, const Correlation& shape,
                 const Rectangle& tile) {
    const int chunk = tile.chunk(shape);
    const kernel::Rectangles rectangles{
        .tiles = output_blocks(shape, tile.height(shape), tile.width),
        .width = kernel::fast_divmod(tile.width),
        .height = tile.height(shape),
        .chunk = chunk,
        .taps = index_shape(chunk, {1, shape.axes[1].taps, shape.axes[2].taps},
                            shape.weights.inner == 1),
        .patch = index_shape(chunk, tile.patch(shape), shape.input.inner == 1)};
    MatrixAccess output = gemm_of(problem, shape).output_access();
    // A thread's pixels are not neighbours, because their windows would meet in the same banks.
    if (!output.along_second) output.width = 1;

    Launch launch{
        .program =
            register_store::program("kernels_cl/portable/convolution/direct.cl", problem, device,
                                    output, {promotion_for(tap_count(shape) * shape.channels)}),
        .kernel = "convolve_directly",
        .grid = tile.teams.grid(shape, tile.tile_count(shape)),
        .arguments = {constant(shape), constant(tile.teams.tile(shape)), constant(rectangles),
                      BufferArgument{slot::input}, BufferArgument{slot::weights}}};
    append_epilogue_arguments(launch.arguments, problem, output.width * size_of(problem.w.type));
    return launch;
}

struct Direct {
    static Refusal refusal(const Problem& problem, const DeviceFacts& device) {
        if (const Refusal reason = register_store::refusal(problem, device); !reason.empty())
            return reason;
        if (problem.direction == Direction::backward_weights)
            return "a forward pass or a data gradient";
        return first_unmet({{!rectangles_for(lower_to_phases(problem)).empty(),
                             "a filter whose taps and reach fit in local memory"}});
    }

    /// With few channels or few filters, a GEMM's tiles are mostly gathering or padding.
    static bool suits(const Problem& problem, const DeviceFacts& device) {
        const Correlation shape = lower(problem);
        const Rectangle tile = configs(problem, device).front();
        return register_store::has_enough_registers(device) && tap_count(shape) > 1 &&
               (shape.channels < 8 || shape.filters <= THREAD_FILTERS) &&
               tile.tile_count(shape) * shape.groups >= device.compute_units;
    }

    static std::vector<Rectangle> configs(const Problem& problem, const DeviceFacts& device) {
        const std::vector<Correlation> phases = lower_to_phases(problem);
        const Correlation& shape = phases.front();
        std::vector<Rectangle> list = rectangles_for(phases);
        std::ranges::stable_sort(list, {}, [&](const Rectangle& tile) {
            constexpr double load_cost = 32;  // In multiply-adds.
            const auto [layers, rows, columns] = tile.patch(shape);
            const double multiply_adds = static_cast<double>(shape.axes[1].taps) *
                                         shape.axes[2].taps * tile.teams.pixels() *
                                         tile.teams.filters();
            return tile.teams.estimated_time(shape, tile.tile_count(shape), device) *
                   (multiply_adds + load_cost * static_cast<double>(rows * columns));
        });
        return list;
    }

    static Plan plan(const Problem& problem, const DeviceFacts& device, const Rectangle& tile) {
        Plan plan;
        for (const Correlation& phase : lower_to_phases(problem))
            plan.launches.push_back(launch_of(problem, device, phase, tile));
        return plan;
    }
};

bool is_pointwise(const Problem& problem) {
    if (tap_count(lower(problem)) != 1 || !plain_phases(problem).met) return false;
    return std::ranges::all_of(lower_to_phases(problem), [](const Correlation& phase) {
        return tap_count(phase) == 0 || std::ranges::all_of(phase.axes, stays_inside);
    });
}

/// Vectors are used only where the input and the output have the same.
MatrixAccess access_of(const Problem& problem, const Correlation& shape) {
    const MatrixAccess input = input_access(shape, register_store::width);
    const MatrixAccess output = gemm_of(problem, shape).output_access();
    const bool agree = input.along_second == output.along_second && input.width == output.width;
    return {output.along_second, agree || tap_count(shape) == 0 ? output.width : 1};
}

int64_t pixel_tiles(const Correlation& shape, Teams teams) {
    return divide_up(position_count(shape) * shape.images, teams.pixels());
}

Launch launch_of(const Problem& problem, const DeviceFacts& device, Correlation shape,
                 Teams teams) {
    const MatrixAccess access = access_of(problem, shape);
    const int alignment = access.width * size_of(problem.w.type);
    if (tap_count(shape) == 0) shape.channels = 0;

    Launch launch{
        .program = register_store::program("kernels_cl/portable/convolution/pointwise.cl", problem,
                                           device, access, {promotion_for(shape.channels)}),
        .kernel = "convolve_pointwise",
        .grid = teams.grid(shape, pixel_tiles(shape, teams)),
        .arguments = {constant(shape), constant(teams.tile(shape)), constant(rows_of(shape)),
                      BufferArgument{slot::input, alignment}, BufferArgument{slot::weights}}};
    append_epilogue_arguments(launch.arguments, problem, alignment);
    return launch;
}

struct Pointwise {
    static Refusal refusal(const Problem& problem, const DeviceFacts& device) {
        if (const Refusal reason = register_store::refusal(problem, device); !reason.empty())
            return reason;
        return first_unmet({
            {problem.direction != Direction::backward_weights, "a forward pass or a data gradient"},
            {is_pointwise(problem), "a 1x1 filter with no padding"},
        });
    }

    /// The loads keep up only as vectors of pixels, and the kernel has no split-K to fill a device
    /// with.
    static bool suits(const Problem& problem, const DeviceFacts& device) {
        const Correlation shape = lower_to_phases(problem).front();
        const Teams teams = configs(problem, device).front();
        const int64_t groups = pixel_tiles(shape, teams) * teams.filter_tiles(shape) * shape.groups;
        return register_store::has_enough_registers(device) &&
               !register_store::has_matrix_rival(problem, device) && shape.input.inner != 1 &&
               access_of(problem, shape).width > 1 && groups >= 2 * device.compute_units;
    }

    static std::vector<Teams> configs(const Problem& problem, const DeviceFacts& device) {
        const Correlation shape = lower_to_phases(problem).front();
        std::vector<Teams> list(team_choices.begin(), team_choices.end());
        std::ranges::stable_sort(list, {}, [&](Teams teams) {
            return teams.estimated_time(shape, pixel_tiles(shape, teams), device);
        });
        return list;
    }

    static Plan plan(const Problem& problem, const DeviceFacts& device, const Teams& teams) {
        Plan plan;
        for (const Correlation& phase : lower_to_phases(problem))
            plan.launches.push_back(launch_of(problem, device, phase, teams));
        return plan;
    }
};

}  // namespace

extern constexpr Solver direct_solver =
    make_solver<Direct>({21, "ConvDirect", miopenConvolutionAlgoDirect});
extern constexpr Solver pointwise_solver =
    make_solver<Pointwise>({20, "Conv1x1", miopenConvolutionAlgoDirect});

}  // namespace tandem::convolution

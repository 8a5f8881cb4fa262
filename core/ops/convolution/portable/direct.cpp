// Direct convolution and its data gradient (kernels_cl/portable/convolution/direct.cl).
#include "core/ops/convolution/portable/team_tile.hpp"

namespace tandem::convolution {
namespace {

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
            const Rectangle tile{teams, static_cast<int>(divide_up(row, divide_up(row, widest)))};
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
    using Problem = convolution::Problem;
    using Config = Rectangle;

    static Refusal refusal(const Problem& problem, const DeviceFacts& device) {
        if (const Refusal reason = register_store::refusal(problem, device); !reason.empty())
            return reason;
        if (problem.direction == Direction::backward_weights)
            return "a forward pass or a data gradient";
        return first_unmet({{!rectangles_for(lower_to_phases(problem)).empty(),
                             "a filter whose taps and reach fit in local memory"}});
    }

    /// With few channels or few filters, a matrix product's tiles are mostly gathering or padding.
    static bool suits(const Problem& problem, const DeviceFacts& device) {
        const Correlation shape = lower(problem);
        const Rectangle tile = configs(problem, device).front();
        return device.is_gpu && tap_count(shape) > 1 &&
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
            const double products = static_cast<double>(shape.axes[1].taps) * shape.axes[2].taps *
                                    tile.teams.pixels() * tile.teams.filters();
            return tile.teams.estimated_time(shape, tile.tile_count(shape), device) *
                   (products + load_cost * static_cast<double>(rows * columns));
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

}  // namespace

extern constexpr Solver direct_solver =
    make_solver<Direct>({21, "ConvDirect", miopenConvolutionAlgoDirect});

}  // namespace tandem::convolution

// Forward convolution and its data gradient on Hopper's tensor cores and copy engine.
#include "core/ops/convolution/hopper_boxes.hpp"
#include "core/ops/convolution/solvers.hpp"

namespace tandem::convolution {
namespace {

using hopper::box_side;
using hopper::spatial_of;
using hopper::Tile;

/// A map's strides cannot be negative, so a reversed filter is walked from its other end.
void make_weights_ascend(Correlation& shape) {
    for (int index = 0; index < SPATIAL_AXES; ++index) {
        Axis& axis = shape.axes[index];
        int64_t& stride = shape.weights.spatial[index];
        if (stride >= 0) continue;
        shape.weights.offset += (axis.taps - 1) * stride;
        stride = -stride;
        axis.padding -= (axis.taps - 1) * axis.dilation;
        axis.dilation = -axis.dilation;
    }
    // A phase that meets no tap reads no weights, but its map must still point at them.
    if (tap_count(shape) == 0) shape.weights.offset = 0;
}

struct Phase {
    Correlation shape;
    kernel::Boxes boxes;
    kernel::Digits slices;

    explicit Phase(const Correlation& lowered) : shape(lowered) {
        hopper::fold_steps(shape, &Axis::output, &Axis::stride, &Axis::taps);
        make_weights_ascend(shape);
        boxes = hopper::cover(
            {spatial_of(shape, &Axis::output), spatial_of(shape, &Axis::stride), shape.images},
            hopper::BoxSize::up_to_64);
        slices = hopper::slices_of(spatial_of(shape, &Axis::taps), shape.channels);
    }

    [[nodiscard]] int tile_count(Tile tile) const {
        return static_cast<int>(divide_up(boxes.grid.count, tile.rows / box_side) *
                                divide_up(shape.filters, tile.filters));
    }

    [[nodiscard]] double estimated_cycles(Tile tile, const DeviceFacts& device) const {
        constexpr double outputs_stored_per_cycle = 20;
        constexpr double cycles_between_tiles = 300;
        const int tiles = tile_count(tile);
        const double multiplying =
            slices.count * hopper::step_cycles(tile, std::min(tiles, device.compute_units));
        const double storing = tile.rows * tile.filters / outputs_stored_per_cycle;
        return static_cast<double>(divide_up(tiles, device.compute_units)) *
               (multiplying + storing + cycles_between_tiles);
    }
};

TensorMapArgument weights_map(DataType type, const Correlation& shape, int tile_filters,
                              bool transposed) {
    const hopper::Spatial taps = spatial_of(shape, &Axis::taps);
    const View& view = shape.weights;
    kernel::Boxes one_tap = hopper::cover({{1, 1, 1}, {1, 1, 1}, 1}, hopper::BoxSize::up_to_64);
    one_tap.planes = transposed ? box_side : tile_filters;
    return transposed
               ? hopper::map_of(
                     type, {slot::weights, view, shape.filters, taps, shape.channels, view.inner},
                     one_tap)
               : hopper::map_of(
                     type, {slot::weights, view, shape.channels, taps, shape.filters, view.outer},
                     one_tap);
}

struct Hopper {
    using Problem = convolution::Problem;

    struct Config {
        Tile tile;
    };

    static Refusal refusal(const Problem& problem, const DeviceFacts& device) {
        if (const Refusal reason = hopper::refusal(problem, device); !reason.empty()) return reason;
        return first_unmet({
            {problem.direction != Direction::backward_weights,
             "the forward direction or the data gradient"},
            {problem.epilogue.is_per_filter(problem.output()),
             "a bias and batch norm for each filter, and a residual laid out like the output"},
        });
    }

    static std::vector<Config> configs(const Problem& problem, const DeviceFacts& device) {
        const Phase phase(lower_to_phases(problem).front());
        std::vector<Config> list;
        for (const Tile tile : hopper::tiles) {
            if (tile.filters < 2 * round_up(phase.shape.filters, box_side)) list.push_back({tile});
        }
        std::ranges::stable_sort(list, {}, [&](const Config& config) {
            return phase.estimated_cycles(config.tile, device);
        });
        return list;
    }

    static Launch launch_of(const Problem& problem, const Phase& phase, const Config& config,
                            const DeviceFacts& device) {
        const Correlation& shape = phase.shape;
        const DataType type = problem.w.type;
        const bool transposed = problem.direction == Direction::backward_data;
        const kernel::HopperTiling tiling{phase.boxes, phase.slices, phase.tile_count(config.tile)};
        const hopper::MappedTensor input{slot::input,    shape.input,
                                         shape.channels, spatial_of(shape, &Axis::input),
                                         shape.images,   shape.input.outer};
        const hopper::MappedTensor output{slot::output,  shape.output,
                                          shape.filters, spatial_of(shape, &Axis::output),
                                          shape.images,  shape.output.outer};

        Launch launch{
            .program = {"kernels_cl/nvidia/convolution_hopper.cl",
                        output_definitions(problem, {true, 1})},
            .kernel = "convolve_hopper",
            .arguments = {
                hopper::map_of(type, input, phase.boxes, spatial_of(shape, &Axis::stride)),
                weights_map(type, shape, config.tile.filters, transposed),
                hopper::map_of(type, output, phase.boxes), constant(shape),
                constant(gemm_of(shape, config.tile.filters)), constant(tiling)}};
        launch.program.definitions.push_back({"EPILOGUE_STEPS", shape.steps});
        append_epilogue_arguments(launch.arguments, problem, 2 * size_of(type));
        // Each of the two warpgroups stores through two boxes.
        hopper::configure(launch,
                          {.tile = config.tile,
                           .extra_bytes = 4 * hopper::box_bytes,
                           .weights_transposed = transposed},
                          tiling.tiles, device);
        return launch;
    }

    static Plan plan(const Problem& problem, const DeviceFacts& device, const Config& config) {
        Plan plan;
        for (const Correlation& shape : lower_to_phases(problem))
            plan.launches.push_back(launch_of(problem, Phase(shape), config, device));
        return plan;
    }
};

}  // namespace

constexpr Solver hopper_solver =
    make_solver<Hopper>({4, "ConvHopper", miopenConvolutionAlgoImplicitGEMM});

}  // namespace tandem::convolution

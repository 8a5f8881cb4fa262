// The weight gradient on Hopper's tensor cores and copy engine.
#include "core/ops/convolution/hopper_boxes.hpp"
#include "core/ops/convolution/solvers.hpp"

namespace tandem::convolution {
namespace {

using hopper::box_side;
using hopper::spatial_of;
using hopper::Tile;

/// The boxes cut the depth here, so they must be full: a line that no copy wrote would be summed.
struct Cut {
    Correlation shape;
    kernel::Boxes boxes;
    kernel::Digits slices;

    explicit Cut(const Problem& problem) : shape(lower_to_phases(problem).front()) {
        hopper::fold_steps(shape, &Axis::taps, &Axis::dilation, &Axis::output);
        boxes = hopper::cover(
            {spatial_of(shape, &Axis::taps), spatial_of(shape, &Axis::dilation), shape.channels},
            hopper::BoxSize::exactly_64);
        slices = hopper::slices_of(spatial_of(shape, &Axis::output), shape.images);
    }

    [[nodiscard]] int tiles_per_split(Tile tile) const {
        return static_cast<int>(divide_up(slices.count, tile.rows / box_side) *
                                divide_up(shape.filters, tile.filters));
    }

    /// As many as keep every multiprocessor busy with one tile.
    [[nodiscard]] int filling_splits(Tile tile, const DeviceFacts& device) const {
        constexpr int least_steps = 4;
        const int most = std::clamp(boxes.grid.count / least_steps, 1, max_splits(shape));
        return std::clamp(device.compute_units / tiles_per_split(tile), 1, most);
    }

    [[nodiscard]] double estimated_cycles(Tile tile, int splits, const DeviceFacts& device) const {
        // Partial sums are written to the cache and read back.
        constexpr double partials_per_cycle = 3;
        const int64_t tiles = int64_t{tiles_per_split(tile)} * splits;
        const double multiplying =
            static_cast<double>(divide_up(boxes.grid.count, splits)) *
            hopper::step_cycles(tile, std::min<int64_t>(tiles, device.compute_units));
        return static_cast<double>(divide_up(tiles, device.compute_units)) *
               (multiplying + tile.rows * tile.filters / partials_per_cycle);
    }
};

struct HopperWeights {
    using Problem = convolution::Problem;

    struct Config {
        Tile tile;
        int splits;
    };

    static Refusal refusal(const Problem& problem, const DeviceFacts& device) {
        if (const Refusal reason = hopper::refusal(problem, device); !reason.empty()) return reason;
        return first_unmet({
            {problem.direction == Direction::backward_weights, "the weight gradient"},
            {problem.w.element_count() <= kernel::max_narrow_index / 2, "fewer than 2^30 weights"},
        });
    }

    static std::vector<Config> configs(const Problem& problem, const DeviceFacts& device) {
        const Cut cut(problem);
        std::vector<Config> list;
        for (const Tile tile : hopper::tiles) {
            if (tile.filters < 2 * round_up(cut.shape.filters, box_side))
                list.push_back({tile, cut.filling_splits(tile, device)});
        }
        std::ranges::stable_sort(list, {}, [&](const Config& config) {
            return cut.estimated_cycles(config.tile, config.splits, device);
        });
        return list;
    }

    static Plan plan(const Problem& problem, const DeviceFacts& device, const Config& config) {
        const Cut cut(problem);
        const Correlation& shape = cut.shape;
        Gemm gemm = gemm_of(shape, config.tile.filters);
        split_depth(gemm, cut.boxes.grid.count, config.splits, 1);
        const MatrixAccess output = output_access(shape, gemm);
        const kernel::HopperTiling tiling{cut.boxes, cut.slices,
                                          cut.tiles_per_split(config.tile) * gemm.splits};
        const hopper::MappedTensor input{slot::input,    shape.input,
                                         shape.images,   spatial_of(shape, &Axis::input),
                                         shape.channels, shape.input.inner};
        const hopper::MappedTensor weights{slot::weights,  shape.weights,
                                           shape.filters,  spatial_of(shape, &Axis::taps),
                                           shape.channels, shape.weights.inner};

        Launch launch{.program = {"kernels_cl/nvidia/convolution_hopper_weights.cl",
                                  output_definitions(problem, output)},
                      .kernel = "convolve_hopper_weights",
                      .arguments = {hopper::map_of(problem.w.type, input, cut.boxes,
                                                   spatial_of(shape, &Axis::dilation)),
                                    hopper::map_of(problem.w.type, weights, cut.boxes),
                                    constant(shape), constant(gemm), constant(tiling),
                                    BufferArgument{temporary_slot, TensorMapArgument::alignment}}};
        hopper::configure(
            launch, {.tile = config.tile, .input_transposed = true, .weights_transposed = true},
            tiling.tiles, device);
        Plan plan{.launches = {launch}};
        append_finish(plan, problem, shape, gemm, output);
        return plan;
    }
};

}  // namespace

constexpr Solver hopper_weights_solver =
    make_solver<HopperWeights>({5, "ConvHopperWeights", miopenConvolutionAlgoImplicitGEMM});

}  // namespace tandem::convolution

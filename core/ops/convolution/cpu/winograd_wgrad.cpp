#include "core/ops/convolution/cpu/winograd.hpp"
#include "core/ops/gemm/cpu.hpp"

namespace tandem::kernel {
#include "kernels_cl/cpu/gemm/blocking.h"
}

namespace tandem::convolution::cpu_winograd {
namespace {

namespace cpu = gemm::cpu;
using cpu::RegisterTile;

/// The splits of K that keep a weight gradient's chains of blocks short.
int64_t least_splits(const Correlation& shape) {
    return divide_up(output_blocks(shape, 2, 2).count,
                     MAX_WGRAD_TILES * MAX_CHAIN / CHUNK_ADDITIONS);
}

struct WgradSharing {
    kernel::WgradBlocks blocks;
    int64_t splits;
    double cost;
};

/// Smaller blocks transform their tiles more often, and splits need a reduction.
WgradSharing share_out_wgrad(const Problem& problem, const DeviceFacts& device) {
    constexpr double storing_cost = 200;
    const Correlation shape = lower_forward(problem);
    const RegisterTile tile(device);
    const IndexShape tiles = output_blocks(shape, 2, 2);
    const int64_t vectors = divide_up(shape.channels, tile.width);
    const int64_t panels = divide_up(shape.filters, tile.columns());
    const int64_t batch = int64_t{shape.groups} * shape.axes[0].taps;
    const int64_t least = least_splits(shape);
    const int64_t most = std::min(tiles.count, max_splits(lower(problem)));
    const int64_t of_channels = divide_up(vectors, MAX_WGRAD_CHANNELS / tile.width);

    std::vector<WgradSharing> candidates;
    for (int64_t factor = device.compute_units; factor > 0; factor /= 2) {
        const int64_t splits = std::min(round_up(least, factor), most);
        const int64_t of_filters = cpu::balanced_parts(panels, MAX_WGRAD_FILTERS / tile.columns(),
                                                       of_channels * splits * batch, device);
        const int64_t rows =
            std::min<int64_t>(divide_up(vectors, of_channels) * tile.width, shape.channels);
        const auto channels = static_cast<double>(round_up(rows, RegisterTile::rows));
        const auto filters = static_cast<double>(std::min(
            divide_up(panels, of_filters) * tile.columns(), round_up(shape.filters, tile.width)));
        const double per_tile =
            channels * (POINTS * filters + input_cost) + filters * gradient_cost;
        const double per_item =
            static_cast<double>(divide_up(tiles.count, splits)) * per_tile +
            channels * filters * (storing_cost + (splits > 1 ? 9 * cpu::partial_sum_cost : 0));
        const int64_t turns =
            divide_up(of_channels * of_filters * splits * batch, device.compute_units);
        candidates.push_back(
            {{tiles, static_cast<int>(of_channels), static_cast<int>(of_filters)},
             splits,
             static_cast<double>(turns) * per_item + (splits > 1 ? cpu::launch_cost : 0)});
    }
    return std::ranges::min(candidates, {}, &WgradSharing::cost);
}

}  // namespace

Refusal refusal_of_wgrad(const Problem& problem) {
    const Correlation shape = lower_forward(problem);
    const auto& [layers, rows, columns] = shape.axes;
    // Otherwise the rounding of the transforms is not small beside that of each tap's sum.
    const bool has_long_sums = std::max(rows.padding, columns.padding) <= 1 &&
                               std::min(rows.output, columns.output) >= 4 &&
                               int64_t{shape.images} * rows.output * columns.output >= 64;
    return first_unmet({
        {has_long_sums,
         "padding of at most 1, and at least 64 outputs in a plane of the batch, 4 along each "
         "side"},
        {least_splits(shape) <= max_splits(lower(problem)), "partial sums of at most 64 MB"},
    });
}

double cost_of_wgrad(const Problem& problem, const DeviceFacts& device) {
    return share_out_wgrad(problem, device).cost;
}

Plan plan_of_wgrad(const Problem& problem, const DeviceFacts& device) {
    const auto [blocks, splits, cost] = share_out_wgrad(problem, device);
    const Correlation shape = lower_forward(problem);
    const int64_t layers = shape.axes[0].taps;
    return plan_with(problem,
                     {.file = "kernels_cl/cpu/convolution/winograd_wgrad.cl",
                      .name = "winograd_wgrad",
                      .grid = {1,
                               {splits, int64_t{blocks.of_channels} * blocks.of_filters,
                                problem.groups * layers}},
                      .shape = shape,
                      .layout = constant(blocks)},
                     device);
}

}  // namespace tandem::convolution::cpu_winograd

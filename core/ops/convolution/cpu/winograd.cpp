// Winograd's F(2x2, 3x3) on a CPU (kernels_cl/cpu/convolution/winograd.cl).
#include "core/ops/convolution/gemm.hpp"
#include "core/ops/gemm/cpu.hpp"

namespace tandem::kernel {
#include "kernels_cl/portable/convolution/winograd.h"
}

namespace tandem::convolution {
namespace {

namespace cpu = gemm::cpu;
using cpu::RegisterTile;

/// How many tiles an item has room for, with all their channels.
int max_tiles(const Correlation& shape) {
    const auto tiles = static_cast<int>(WINOGRAD_SLOTS / divide_up(shape.channels, WINOGRAD_CHUNK));
    return tiles - tiles % RegisterTile::rows;
}

int64_t row_bytes(const Correlation& shape, const RegisterTile& tile) {
    return shape.groups * round_up(shape.filters, tile.columns()) * size_of(miopenFloat);
}

/// The grid is blocks of at most `block_tiles` tiles, by ranges of the panels, by groups.
Grid grid_of(const kernel::VectorWinograd& layout, int groups, int block_tiles,
             const DeviceFacts& device) {
    const int64_t parts = divide_up(layout.tiles.count, RegisterTile::rows);
    const int64_t block_parts = block_tiles / RegisterTile::rows;
    // Every range of panels transforms the input again, so only idle cores justify more.
    const int64_t ranges = std::min<int64_t>(
        divide_up(device.compute_units, divide_up(parts, block_parts) * groups), layout.panels);
    return {1, {cpu::balanced_parts(parts, block_parts, ranges * groups, device), ranges, groups}};
}

struct CpuWinograd {
    struct Config {
        int tiles;  ///< The most that an item takes.
    };

    static Refusal refusal(const Problem& problem, const DeviceFacts& device) {
        if (const Refusal reason = cpu::refusal(problem.w.type, device); !reason.empty())
            return reason;
        const Correlation shape = lower(problem);
        const RegisterTile tile(device);
        return first_unmet({
            {problem.direction != Direction::backward_weights, "a forward pass or a data gradient"},
            {is_unstrided_3x3(shape), "a 3x3 filter with a stride of 1"},
            {windows_meet_input(shape), "less padding than the filter is long"},
            {shape.input.inner == 1 && shape.epilogue.output.inner == 1 &&
                 (shape.weights.inner == 1 || shape.weights.outer == 1),
             "channels last"},
            {shape.channels % tile.width == 0 && shape.filters % tile.width == 0,
             "channels and filters that fill whole vectors"},
            plain_phases(problem),
            folded_epilogue(problem),
            {max_tiles(shape) > 0 && fits_gemm_indices(problem),
             "at most 2048 channels in a group, and fewer than 2^30 positions"},
            {row_bytes(shape, tile) * shape.channels * POINTS < Plan::max_scratch_bytes,
             "transformed weights of less than 64 MB"},
        });
    }

    /// Costs are in multiply-adds for each pair of a channel and a filter. Those of transforming a
    /// tile and a filter were measured with AVX2.
    static bool suits(const Problem& problem, const DeviceFacts& /*device*/) {
        constexpr double tile_cost = 500;
        const double filter_cost = problem.has_packed_weights ? 100 : 250;
        const Correlation shape = lower(problem);
        const double per_tile = POINTS + tile_cost / shape.filters + tile_cost / shape.channels;
        return output_blocks(shape, 2, 2).count * per_tile + filter_cost <
               9.0 * static_cast<double>(position_count(shape) * shape.images);
    }

    static std::vector<Config> configs(const Problem& problem, const DeviceFacts& /*device*/) {
        const int most = max_tiles(lower(problem));
        std::vector<Config> list;
        for (const int tiles : {48, 24, 96}) {
            if (list.empty() || (tiles <= most && tiles != list.front().tiles))
                list.push_back({std::min(tiles, most)});
        }
        return list;
    }

    static Plan plan(const Problem& problem, const DeviceFacts& device, const Config& config) {
        const Correlation shape = lower(problem);
        const RegisterTile tile(device);
        Plan plan;
        const BufferArgument transformed = gemm::reserve_packed(
            plan, row_bytes(shape, tile) * shape.channels * POINTS, problem.has_packed_weights);
        const int64_t panels = divide_up(shape.filters, tile.columns());
        const kernel::VectorWinograd layout{.tiles = output_blocks(shape, 2, 2),
                                            .panels = static_cast<int>(panels)};
        const ProgramSpec program = cpu::program("kernels_cl/cpu/convolution/winograd.cl",
                                                 problem.w.type, shape.epilogue, device);
        const BufferArgument weights{slot::weights};
        plan.launches = {
            {program,
             "transform_weights",
             {1, {panels, 1, shape.groups}},
             {constant(weights_alone(shape)),
              constant(kernel::VectorWinograd{.panels = layout.panels}), weights, transformed}},
            {program,
             "convolve_winograd",
             grid_of(layout, shape.groups, config.tiles, device),
             {constant(shape), constant(layout), BufferArgument{slot::input}, weights,
              transformed}}};
        plan.launches.front().is_set_up = problem.has_packed_weights;
        append_epilogue_arguments(plan.launches.back().arguments, problem);
        return plan;
    }
};

}  // namespace

extern constexpr Solver cpu_winograd_solver =
    make_solver<CpuWinograd>({11, "ConvCpuWinograd", miopenConvolutionAlgoWinograd});

}  // namespace tandem::convolution

// Winograd's F(2x2, 3x3) on a CPU (kernels_cl/cpu/convolution/winograd.cl).
#include "core/ops/convolution/cpu/winograd.hpp"

#include "core/ops/gemm/cpu.hpp"

namespace tandem::convolution {
namespace {

namespace cpu = gemm::cpu;
using cpu::RegisterTile;
using namespace cpu_winograd;

/// The filter may have any number of such layers.
bool has_3x3_layers(Correlation shape) {
    shape.axes[0].taps = 1;
    return is_unstrided_3x3(shape);
}

int64_t k_of_point(const Correlation& shape) {
    return int64_t{shape.axes[0].taps} * shape.channels;
}

/// How many tiles an item has room for, with all of K.
int max_tiles(const Correlation& shape, const RegisterTile& tile) {
    const int64_t floats = shape.axes[0].taps * round_up(shape.channels, tile.width);
    const auto tiles = static_cast<int>(std::min<int64_t>(MAX_TRANSFORMED / floats, MAX_TILES));
    return tiles - tiles % RegisterTile::rows;
}

int64_t transformed_bytes(const Correlation& shape, const RegisterTile& tile) {
    return shape.groups * round_up(shape.filters, tile.columns()) * k_of_point(shape) * POINTS *
           size_of(miopenFloat);
}

/// The grid is blocks of at most `block_tiles` tiles, by ranges of the panels, by groups.
Grid grid_of(const IndexShape& tiles, int64_t panels, int groups, int block_tiles,
             const DeviceFacts& device) {
    const int64_t parts = divide_up(tiles.count, RegisterTile::rows);
    const int64_t block_parts = block_tiles / RegisterTile::rows;
    // Every range of panels transforms the input again, so only idle cores justify more.
    const int64_t ranges =
        std::min(divide_up(device.compute_units, divide_up(parts, block_parts) * groups), panels);
    return {1, {cpu::balanced_parts(parts, block_parts, ranges * groups, device), ranges, groups}};
}

Plan plan_of_data(const Problem& problem, const DeviceFacts& device, int block_tiles) {
    const Correlation shape = lower(problem);
    const RegisterTile tile(device);
    Plan plan;
    const BufferArgument transformed =
        gemm::reserve_packed(plan, transformed_bytes(shape, tile), problem.has_packed_weights);
    const int64_t panels = divide_up(shape.filters, tile.columns());
    const IndexShape tiles = output_blocks(shape, 2, 2);
    const ProgramSpec program = cpu::program("kernels_cl/cpu/convolution/winograd.cl",
                                             problem.w.type, shape.epilogue, device);
    const BufferArgument weights{slot::weights};
    plan.launches = {
        {program,
         "transform_weights",
         {1, {panels, shape.axes[0].taps, shape.groups}},
         {constant(weights_alone(shape)), weights, transformed}},
        {program,
         "convolve_winograd",
         grid_of(tiles, panels, shape.groups, block_tiles, device),
         {constant(shape), constant(tiles), BufferArgument{slot::input}, weights, transformed}}};
    plan.launches.front().is_set_up = problem.has_packed_weights;
    cpu::append_epilogue(plan.launches.back(), shape.epilogue);
    return plan;
}

double cost_of_data(const Problem& problem, const DeviceFacts& device) {
    const Correlation shape = lower(problem);
    const RegisterTile tile(device);
    const auto k = static_cast<double>(k_of_point(shape));
    const auto filters = static_cast<double>(round_up(shape.filters, tile.width));
    const auto inputs =
        static_cast<double>(shape.axes[0].taps * round_up(shape.channels, tile.width));
    // Each block reads all the transformed weights.
    const double points = POINTS * (1 + 3.0 / max_tiles(shape, tile));
    const double per_tile = filters * (points * k + output_cost) + inputs * input_cost;
    const double filter_cost = problem.has_packed_weights ? 100 : 250;
    return shape.groups *
               (output_blocks(shape, 2, 2).count * per_tile + filter_cost * k * filters) /
               device.compute_units +
           (problem.has_packed_weights ? 0 : cpu::launch_cost);
}

struct CpuWinograd {
    struct Config {
        int tiles;  ///< The most that an item takes.
    };

    static Refusal refusal(const Problem& problem, const DeviceFacts& device) {
        if (const Refusal reason = cpu::refusal(problem.w.type, device); !reason.empty())
            return reason;
        const Correlation shape = walked_shape(problem);
        const RegisterTile tile(device);
        const Refusal reason = first_unmet({
            {has_3x3_layers(shape), "a 3x3 filter with a stride of 1"},
            {windows_meet_input(shape), "less padding than the filter is long"},
            // With fewer, the rounding of the transforms is not small beside that of the sum.
            {shape.channels >= 3, "at least 3 channels in a group"},
            plain_phases(problem),
            folded_epilogue(problem),
            {fits_gemm_indices(problem) &&
                 int64_t{shape.groups} * shape.axes[0].taps <= Grid::max_outer_groups,
             "fewer than 2^30 positions, and at most 65535 groups and layers of the filter"},
        });
        if (!reason.empty()) return reason;
        if (is_wgrad(problem)) return refusal_of_wgrad(problem);
        return first_unmet({
            {max_tiles(shape, tile) > 0,
             "at most 2048 channels in a group, over all the filter's layers"},
            {transformed_bytes(shape, tile) < Plan::max_scratch_bytes,
             "transformed weights of less than 64 MB"},
        });
    }

    static bool suits(const Problem& problem, const DeviceFacts& device) {
        const Correlation shape = walked_shape(problem);
        const auto filled =
            static_cast<double>(round_up(shape.filters, RegisterTile(device).width));
        const double direct = static_cast<double>(position_count(shape) * shape.images) * 9 *
                              static_cast<double>(k_of_point(shape)) * filled * shape.groups /
                              device.compute_units;
        return (is_wgrad(problem) ? cost_of_wgrad(problem, device)
                                  : cost_of_data(problem, device)) < direct;
    }

    static std::vector<Config> configs(const Problem& problem, const DeviceFacts& device) {
        if (is_wgrad(problem)) return {{MAX_WGRAD_TILES}};
        const int most = max_tiles(lower(problem), RegisterTile(device));
        std::vector<Config> list;
        for (const int tiles : {48, 24, 96}) {
            if (list.empty() || (tiles <= most && tiles != list.front().tiles))
                list.push_back({std::min(tiles, most)});
        }
        return list;
    }

    static Plan plan(const Problem& problem, const DeviceFacts& device, const Config& config) {
        return is_wgrad(problem) ? plan_of_wgrad(problem, device)
                                 : plan_of_data(problem, device, config.tiles);
    }
};

}  // namespace

extern constexpr Solver cpu_winograd_solver =
    make_solver<CpuWinograd>({11, "ConvCpuWinograd", miopenConvolutionAlgoWinograd});

}  // namespace tandem::convolution

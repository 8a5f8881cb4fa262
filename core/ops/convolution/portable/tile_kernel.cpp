#include "core/ops/convolution/portable/tile_kernel.hpp"

#include "core/ops/convolution/finish.hpp"
#include "core/ops/convolution/gemm.hpp"
#include "core/ops/convolution/phases.hpp"
#include "core/ops/convolution/promotion.hpp"

namespace tandem::convolution {
namespace {

using Tile = TileKernel::Config;

constexpr int max_threads = 256;
constexpr int vector_bytes = 16;
constexpr std::array<Tile, 4> tiles{{{64, 64, 1}, {128, 32, 1}, {128, 64, 1}, {128, 128, 1}}};

/// How much of a tile is in local memory at once.
struct Buffering {
    int stages;
    int slab_rows;
};

/// Where waves are 64 wide, a group has only one for each SIMD, and must leave half of its unit's
/// 64 KB to another that can work while it waits.
Buffering buffering_for(const DeviceFacts& device) {
    if (device.wave_width == 64) return {.stages = 1, .slab_rows = 32};
    return {.stages = 2, .slab_rows = 64};
}

/// An upper bound on the size of the kernel's TileMemory, with any buffering.
int64_t local_bytes(const TileKernel& multiply, const Tile& tile, bool wide_index) {
    const int padding = vector_bytes / multiply.staged_bytes;
    const auto staged = [&](int lines) {
        const int depth_major = multiply.depth * (lines + padding);
        return multiply.staged_bytes == 2
                   ? std::max(depth_major, lines * (multiply.depth + padding))
                   : depth_major;
    };
    const int stages = 2 * (staged(tile.rows) + staged(tile.filters)) * multiply.staged_bytes;
    const int slab = 68 * (tile.filters + 4) * 4;
    const int tables = (tile.rows + 4 * multiply.depth) * 16 + tile.filters * 4;
    return std::max(stages, slab) + tables * (wide_index ? 2 : 1);
}

int64_t tile_count(const Correlation& shape, const Tile& tile) {
    return divide_up(position_count(shape) * shape.images, tile.rows) *
           divide_up(shape.filters, tile.filters);
}

/// In multiply-adds of the busiest compute unit.
double estimated_time(const TileKernel& multiply, const Correlation& shape, const Tile& tile,
                      const DeviceFacts& device) {
    // One group alone leaves a unit idle at every barrier, and storing a sum costs several loads.
    constexpr double least_groups_per_unit = 1.5;
    constexpr double store_cost = 3;
    const double area = tile.rows * tile.filters;
    const int64_t depth =
        round_up(divide_up(tap_count(shape) * shape.channels, tile.splits), multiply.depth);
    const double per_group =
        static_cast<double>(depth) * (area + multiply.load_cost * (tile.rows + tile.filters)) +
        area * multiply.load_cost * store_cost * (tile.splits > 1 ? 3 : 1);
    const int64_t per_unit =
        divide_up(tile_count(shape, tile) * shape.groups * tile.splits, device.compute_units);
    return per_group * std::max(static_cast<double>(per_unit), least_groups_per_unit);
}

/// No split, and those that would give each compute unit two or four groups.
std::vector<int> split_choices(const TileKernel& multiply, const Correlation& shape,
                               const Tile& tile, const DeviceFacts& device) {
    constexpr int least_steps = 4;
    const int64_t most = std::min<int64_t>(
        max_splits(shape), tap_count(shape) * shape.channels / multiply.depth / least_steps);
    std::vector<int> choices{1};
    for (const int per_unit : {2, 4}) {
        const int64_t filling =
            per_unit * device.compute_units / (tile_count(shape, tile) * shape.groups);
        if (const int64_t splits = std::min(filling, most); splits > choices.back())
            choices.push_back(static_cast<int>(splits));
    }
    return choices;
}

void append_phase(Plan& plan, const TileKernel& multiply, const Problem& problem,
                  const DeviceFacts& device, const Correlation& shape, const Tile& tile) {
    const Buffering buffering = buffering_for(device);
    const int threads = tile.filters < 128 ? multiply.narrow_tile_threads : max_threads;
    Gemm gemm = gemm_of(shape, tile.filters);
    split_depth(gemm, tile.splits, multiply.depth);
    const int element_bytes = size_of(problem.w.type);
    const MatrixAccess input = input_access(shape, gemm, vector_bytes / element_bytes);
    const MatrixAccess weights = weights_access(shape, gemm, vector_bytes / element_bytes);
    const MatrixAccess output = output_access(shape, gemm);

    Launch launch{.program = ProgramSpec{multiply.file, output_definitions(problem, output)},
                  .kernel = "convolve_tile",
                  .grid = {threads, {tile_count(shape, tile), shape.groups, gemm.splits}},
                  .arguments = {constant(shape), constant(gemm),
                                BufferArgument{slot::input, input.run * element_bytes},
                                BufferArgument{slot::weights, weights.run * element_bytes},
                                BufferArgument{temporary_slot}}};
    launch.program.define(
        {{"THREADS", threads},
         {"TILE_ROWS", tile.rows},
         {"TILE_FILTERS", tile.filters},
         {"TILE_DEPTH", multiply.depth},
         {"STEP_ADDITIONS", multiply.additions},
         promotion_for(divide_up(gemm.depth_per_split, multiply.depth) * multiply.additions),
         {"STAGE_COUNT", buffering.stages},
         {"SLAB_ROWS", buffering.slab_rows},
         {"INPUT_ALONG_DEPTH", input.along_second},
         {"INPUT_RUN", input.run},
         {"WEIGHTS_ALONG_DEPTH", weights.along_second},
         {"WEIGHTS_RUN", weights.run}});
    append_epilogue_arguments(launch.arguments, problem, output.run * element_bytes);
    plan.launches.push_back(std::move(launch));
    if (gemm.splits > 1) append_finish(plan, problem, device, shape, gemm, output);
}

}  // namespace

Refusal TileKernel::refusal(const Problem& problem, const DeviceFacts& device) {
    constexpr int64_t least_local_bytes = 32L * 1024;
    return first_unmet({
        {device.max_group_size >= max_threads && device.local_bytes >= least_local_bytes,
         "a device with groups of 256 threads and 32 KB of local memory"},
        {is_16_bit(problem.w.type) || problem.w.type == miopenFloat, "fp32, fp16 or bf16 data"},
        {has_plain_phases(problem),
         "unvectorised tensors, and a data gradient's strides to multiply to at most 256"},
        {problem.groups <= Grid::max_outer_groups, "at most 65535 groups"},
        {fits_gemm_indices(problem) &&
             tile_count(lower(problem), tiles.front()) * max_threads <= Grid::max_threads,
         "fewer than 2^30 output positions and terms in a sum"},
    });
}

std::vector<Tile> TileKernel::configs(const Problem& problem, const DeviceFacts& device) const {
    const Correlation shape = lower_to_phases(problem).front();
    const bool wide_index = problem.needs_wide_index();
    std::vector<Tile> list;
    for (const Tile& tile : tiles) {
        if (local_bytes(*this, tile, wide_index) > device.local_bytes) continue;
        for (const int splits : split_choices(*this, shape, tile, device))
            list.push_back({tile.rows, tile.filters, splits});
    }
    // A fused convolution stays one launch unless most of the device would be idle. A search may
    // still find a split faster.
    const bool is_fused =
        problem.epilogue.activation != miopenActivationPASTHRU || (shape.steps & ~STEP_BLEND) != 0;
    const bool stays_whole =
        is_fused && 4 * tile_count(shape, tiles.front()) * shape.groups >= device.compute_units;
    std::ranges::stable_sort(list, {}, [&](const Tile& tile) {
        return std::pair(stays_whole && tile.splits > 1,
                         estimated_time(*this, shape, tile, device));
    });
    return list;
}

Plan TileKernel::plan(const Problem& problem, const DeviceFacts& device,
                      const Config& config) const {
    Plan plan;
    for (const Correlation& phase : lower_to_phases(problem))
        append_phase(plan, *this, problem, device, phase, config);
    return plan;
}

}  // namespace tandem::convolution

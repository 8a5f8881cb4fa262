// What the Hopper solvers share: fitting the pipeline (kernels_cl/nvidia/hopper/pipeline.cl)
// into local memory, guessing its speed, and launching it.
#pragma once

#include "core/ops/convolution/nvidia/hopper/operands.hpp"
#include "core/solver/solver.hpp"

namespace tandem::convolution::hopper {

using kernel::RingShape;

inline constexpr int product_bytes = 32;

/// What they all need of a problem.
Refusal refusal(const Problem& problem, const DeviceFacts& device);

/// Gives the rings as many slots as fit beside the staging area. Nothing, if they would be too
/// short to keep the tensor cores fed.
std::optional<kernel::LocalLayout> fit_rings(RingShape filters, RingShape input, int taps_per_patch,
                                             int staging_bytes, const DeviceFacts& device);

/// Lets each group load its filters once, if all its tiles have the same ones and a slot can be
/// spared for each of a tile's steps. Otherwise the layout is returned as it is. The tiles must
/// not be split, nor in phases.
kernel::LocalLayout keeping_filters(const kernel::LocalLayout& layout, const kernel::Tiles& tiles,
                                    int64_t steps, int staging_bytes, const DeviceFacts& device);

struct StepCosts {
    double multiplying;  ///< In cycles of the tensor cores.
    double read;         ///< In bytes, from local memory.
    double fetched;      ///< In bytes, into it.
};

/// The cycles that one step takes, while so many tiles share the cache.
double step_cycles(const StepCosts& costs, int64_t tiles, const DeviceFacts& device);

/// What one tile asks of the pipeline.
struct TileShape {
    int columns;        ///< Of one warpgroup.
    int filter_blocks;  ///< See LocalLayout.
    int products;       ///< In one step.
    int taps_per_patch = 1;
    int block_bytes;
    int part_bytes;         ///< What the products may read of one part of the input.
    int loaded_part_bytes;  ///< What is fetched into it.
    int staging_bytes = 0;
    bool stages_over_slots = false;
    bool parts_share_patch = false;

    [[nodiscard]] int parts() const { return filter_blocks == 1 ? WARPGROUPS : 1; }
    [[nodiscard]] int loaded_parts() const { return parts_share_patch ? 1 : parts(); }

    [[nodiscard]] std::optional<kernel::LocalLayout> layout(const DeviceFacts& device) const;
    [[nodiscard]] StepCosts step_costs() const;
};

kernel::Tiles tiles_of(const Correlation& shape, const TileShape& tile, int64_t parts, int splits,
                       int phases = 1);

/// The cycles that writing so many partial sums and adding them up takes.
double finishing_cycles(int64_t partial_sums);

/// How many rows a configuration's patch of input has beyond its box.
template <class Config>
int reach_of(const Correlation& shape, const Config& config) {
    return config.patch_serves_column != 0 ? *column_reach(shape) : 0;
}

/// The best few by their estimates, which leaves the tuner room to correct those.
template <class Config>
std::vector<Config> likeliest(std::vector<std::pair<double, Config>> estimates) {
    constexpr std::size_t most = 12;
    std::ranges::stable_sort(estimates, {}, &std::pair<double, Config>::first);
    std::vector<Config> configs;
    for (const auto& [cycles, config] : estimates) {
        if (configs.size() < most) configs.push_back(config);
    }
    return configs;
}

struct Work {
    int columns;
    int products;
    int tiles;
    int64_t steps;  ///< Of the longest tile.
    int loading_warpgroups = 1;
    int warpgroups = WARPGROUPS;
};

/// The pipeline's launch, as yet without arguments.
Launch launch_of(ProgramSpec program, std::string_view kernel, const Work& work,
                 const DeviceFacts& device);

/// Appends the epilogue's arguments and definitions, or for a split product those that store the
/// sums as they are, at the start of the temporary memory.
void append_epilogue(Launch& launch, const Problem& problem, bool is_split, int output_run);

}  // namespace tandem::convolution::hopper

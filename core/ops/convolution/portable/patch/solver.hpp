// Makes a solver of a kernel that reads a patch. `Kernel` is an aggregate that starts with the
// members `problem`, `tiling` and `device`, and has:
//
//     static constexpr bool is_wgrad;
//     static Refusal refusal(const Problem&, const DeviceFacts&);
//     static bool suits(const Problem&, const DeviceFacts&);
//     static std::vector<PatchTiling::Tile> tiles(const Problem&, const DeviceFacts&);
//     int local_bytes() const;         // An upper bound, with the padding between members.
//     int registers() const;           // Of a thread, roughly, besides those of the feed.
//     double tile_cycles() const;      // Of a compute unit.
//     double group_cycles() const;     // Likewise, for what a group does once.
//     void append(Plan&, int64_t most_groups) const;
#pragma once

#include "core/ops/convolution/portable/patch/tiling.hpp"
#include "core/ops/gemm/atoms.hpp"

namespace tandem::convolution {

struct PatchConfig {
    PatchTiling::Tile tile;
    int groups_per_unit;  ///< At most. Fewer groups each take more tiles.
    int dilates_input;    ///< A strided data gradient is one launch, and not one for each phase.
};

template <class Kernel>
struct PatchSolver {
    static Refusal refusal(const Problem& problem, const DeviceFacts& device) {
        constexpr int most_threads = 256;
        const Refusal of_kernel = Kernel::refusal(problem, device);
        const Refusal reason = first_unmet({
            {device.max_group_size >= most_threads && device.local_bytes >= 32 << 10,
             "a device with groups of 256 threads and 32 KB of local memory"},
            {of_kernel.empty(), of_kernel},
            {(problem.direction == Direction::backward_weights) == Kernel::is_wgrad,
             Kernel::is_wgrad ? "a weight gradient" : "a forward pass or a data gradient"},
            plain_phases(problem),
            folded_epilogue(problem),
            {fits_gemm_indices(problem) && problem.groups <= Grid::max_threads / most_threads &&
                 problem.w.element_count() <= 1 << 21,
             "fewer than 2^30 positions, and at most 2^21 weights"},
        });
        if (!reason.empty()) return reason;
        return configs(problem, device).empty() ? "a filter whose reach fits in local memory" : "";
    }

    static constexpr auto suits = Kernel::suits;

    static std::vector<PatchConfig> configs(const Problem& problem, const DeviceFacts& device) {
        const auto is_short = [](int64_t stride) { return stride <= 2; };
        const bool may_dilate =
            phase_count(problem) > 1 && std::ranges::all_of(problem.window.strides, is_short);
        std::vector<std::pair<double, PatchConfig>> ranked;
        for (const PatchTiling::Tile tile : tiles(problem, device)) {
            for (int dilates = 0; dilates <= (may_dilate ? 1 : 0); ++dilates) {
                const std::vector<Kernel> kernels = kernels_of(problem, device, tile, dilates != 0);
                for (int groups = most_per_unit(kernels, device); groups >= 1; --groups)
                    ranked.push_back({cycles(kernels, groups, device), {tile, groups, dilates}});
            }
        }
        std::ranges::stable_sort(ranked, {}, [](const auto& entry) { return entry.first; });
        std::vector<PatchConfig> list;
        list.reserve(ranked.size());
        for (const auto& [time, config] : ranked) list.push_back(config);
        return list;
    }

    static Plan plan(const Problem& problem, const DeviceFacts& device, const PatchConfig& config) {
        Plan plan;
        for (const Kernel& kernel :
             kernels_of(problem, device, config.tile, config.dilates_input != 0))
            kernel.append(plan, int64_t{config.groups_per_unit} * device.compute_units);
        return plan;
    }

private:
    /// cp.async comes first, and so wins a tie. It leaves more registers, and passes L1 by.
    static std::vector<PatchTiling::Tile> tiles(const Problem& problem, const DeviceFacts& device) {
        std::vector<PatchTiling::Tile> list;
        for (PatchTiling::Tile tile : Kernel::tiles(problem, device)) {
            for (const int feeds_async : {1, 0}) {
                tile.feeds_async = feeds_async;
                if (feeds_async == 0 || gemm::has_async_copies(device)) list.push_back(tile);
            }
        }
        return list;
    }

    /// One for each launch, or none if any does not fit the device.
    static std::vector<Kernel> kernels_of(const Problem& problem, const DeviceFacts& device,
                                          PatchTiling::Tile tile, bool dilates_input) {
        const std::vector<Correlation> shapes = Kernel::is_wgrad
                                                    ? std::vector{lower_forward(problem)}
                                                : dilates_input ? std::vector{lower(problem)}
                                                                : lower_to_phases(problem);
        std::vector<Kernel> kernels;
        for (const Correlation& shape : shapes) {
            const std::optional<PatchTiling> tiling =
                PatchTiling::best(problem, shape, tile, device);
            if (!tiling) return {};
            kernels.push_back({problem, *tiling, device});
            if (kernels.back().local_bytes() > device.large_local_bytes) return {};
        }
        return kernels;
    }

    /// The groups for which a compute unit has local memory and registers.
    static int most_per_unit(const std::vector<Kernel>& kernels, const DeviceFacts& device) {
        constexpr int kept_by_cuda = 1024;
        constexpr int unit_registers = 1 << 16;
        int64_t most = kernels.empty() ? 0 : 4;
        for (const Kernel& kernel : kernels) {
            const int registers =
                std::min(kernel.registers() + kernel.tiling.feed_registers(), 256);
            const int64_t fitting =
                std::min<int64_t>(device.large_local_bytes / (kernel.local_bytes() + kept_by_cuda),
                                  unit_registers / (registers * kernel.tiling.tile.threads));
            most = std::clamp<int64_t>(fitting, 1, most);
        }
        return static_cast<int>(most);
    }

    static double cycles(const std::vector<Kernel>& kernels, int groups_per_unit,
                         const DeviceFacts& device) {
        constexpr double launch_cycles = 4000;
        double total = 0;
        for (const Kernel& kernel : kernels) {
            const PatchTiling& tiling = kernel.tiling;
            const int64_t groups =
                tiling.grid_height(int64_t{groups_per_unit} * device.compute_units);
            const auto resident =
                static_cast<double>(divide_up(groups * tiling.slices(), device.compute_units));
            const auto turns = static_cast<double>(divide_up(tiling.layout.tiles, groups));
            // Eight waves that are alone on their unit leave it idle half of the time.
            const double idleness = 256.0 / tiling.tile.threads;
            total += launch_cycles +
                     (resident + idleness) * (turns * kernel.tile_cycles() + kernel.group_cycles());
        }
        return total;
    }
};

}  // namespace tandem::convolution

// The host's side of kernels_cl/portable/convolution/team_tile.cl, for the 1x1 and the direct
// convolution.
#pragma once

#include "core/ops/convolution/portable/register_store.hpp"

namespace tandem::kernel {
#include "kernels_cl/portable/convolution/team_tile.h"
}

namespace tandem::convolution {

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

    /// In the time of one tile. Each tile of filters reads the input again, at a small cost.
    [[nodiscard]] double estimated_time(const Correlation& shape, int64_t pixel_tiles,
                                        const DeviceFacts& device) const {
        const int64_t groups = pixel_tiles * filter_tiles(shape) * shape.groups;
        return static_cast<double>(divide_up(groups, device.compute_units)) * (1 + 0.25 / count);
    }
};

inline constexpr std::array<Teams, 3> team_choices{{{4}, {2}, {1}}};

}  // namespace tandem::convolution

// ConvHopper's configurations: their tiles, and how long each is likely to take.
#pragma once

#include "core/ops/convolution/nvidia/hopper/nhwc/store.hpp"

namespace tandem::convolution::hopper {

struct NhwcConfig {
    int tile_n;
    int filter_blocks;  ///< Of 64 filters.
    int has_halo;
    int nchw_store;  ///< One of `nchw_stores` in place of the usual store, or 0.
    int splits;
};

/// Every configuration that fits, with its estimated cycles. ConvHopper must apply.
std::vector<std::pair<double, NhwcConfig>> nhwc_estimates(const Problem& problem,
                                                          const DeviceFacts& device);

/// The box of positions that is a tile's N, if the configuration allows any.
std::optional<Box> box_for(const Operands& operands, const NhwcConfig& config);

/// A configuration worked out for a problem.
struct NhwcDesign {
    NhwcDesign(const Operands& operands, const NhwcConfig& config, const Box& chosen,
               const DeviceFacts& device);

    /// Only for a tile that fits in local memory.
    [[nodiscard]] kernel::LocalLayout layout(const DeviceFacts& device) const;

    /// Of all the phases together.
    [[nodiscard]] int64_t steps() const { return tap_count(shape) * tiling.channel_tiles; }
    [[nodiscard]] int64_t steps_of_longest_phase() const;

    /// The groups if the kernel takes the outputs' moments, for which each must keep to its
    /// filters. It is 0 if the kernel cannot, or would then take many more rounds.
    [[nodiscard]] int64_t measuring_groups(const DeviceFacts& device) const;

    const Correlation& shape;
    Box box;
    Box patch;
    Store store;
    int line_bytes;  ///< Along K.
    TileShape tile{};
    kernel::HopperTiling tiling{};
};

}  // namespace tandem::convolution::hopper

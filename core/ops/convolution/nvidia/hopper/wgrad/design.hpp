// The weight gradient's configurations, each worked out for a problem and given an estimate.
#pragma once

#include "core/ops/convolution/nvidia/hopper/operands.hpp"
#include "core/ops/convolution/nvidia/hopper/wgrad/operands.hpp"

namespace tandem::convolution::hopper {

struct WeightsConfig {
    int columns;
    int filter_blocks;
    int box_points;
    int patch_serves_column;
    int splits;
    int copies;  ///< See GradientOperands.
};

/// The device as the kernel is to use it, which may be with less local memory than it has.
DeviceFacts device_for(const GradientOperands& operands, DeviceFacts device);

class WeightsDesign {
public:
    WeightsDesign(const GradientOperands& operands, const WeightsConfig& config, const Box& chosen);

    /// Nothing, if it does not fit in local memory.
    [[nodiscard]] std::optional<kernel::LocalLayout> layout(const DeviceFacts& device) const;

    [[nodiscard]] double estimated_cycles(const Problem& problem, const DeviceFacts& device) const;

    /// An unsplit product has them too if it overhangs, or if dw has its taps last: straight from
    /// the registers, each weight would then be a write of its own.
    [[nodiscard]] bool has_partial_sums(const Problem& problem) const;

    Box box;
    Box patch;
    /// Whether a box reaches past dy where x still has elements, which its zeros then multiply.
    bool overhangs;
    TileShape tile{};
    kernel::HopperTiling tiling{};

private:
    [[nodiscard]] double cycles_of_step(const Problem& problem, const DeviceFacts& device) const;

    const GradientOperands& operands_;
    int bytes_between_chunks_;
};

}  // namespace tandem::convolution::hopper

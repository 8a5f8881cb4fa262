// Cuts a convolution's output positions into boxes for TMA
// (kernels_cl/nvidia/hopper/convolution/tiling.h).
#pragma once

#include <functional>
#include <optional>

#include "core/ops/convolution/gemm.hpp"
#include "core/ops/gemm/hopper.hpp"

namespace tandem::kernel {
#include "kernels_cl/nvidia/hopper/convolution/tiling.h"
}

namespace tandem::convolution::hopper {

using namespace gemm::hopper;
using kernel::fast_divmod;

using Spatial = std::array<int, SPATIAL_AXES>;

inline constexpr int height = 1;
inline constexpr int width = 2;

struct Box {
    Spatial extents{1, 1, 1};
    int images = 1;

    [[nodiscard]] int row_lines() const { return extents[0] * extents[width] * images; }
    [[nodiscard]] int lines() const { return row_lines() * extents[height]; }

    /// The box with a halo of so many rows.
    [[nodiscard]] Box with_halo(int rows) const {
        return {{extents[0], extents[height] + rows, extents[width]}, images};
    }
};

/// Of a strided dgrad, and otherwise 1.
inline int phase_count(const Correlation& shape) {
    return shape.axes[0].input_dilation * shape.axes[1].input_dilation *
           shape.axes[2].input_dilation;
}

/// Whether the strides fit TMA's element strides, and the kernel can work out a dgrad's phases.
bool has_small_steps(const Correlation& shape);

/// The rows of halo with which one box of input serves a whole column of taps, if one can.
std::optional<int> halo_rows(const Correlation& shape);

struct BoxRequest {
    int positions;
    bool exact = false;         ///< A smaller box would leave stale lines in K.
    int halo = 0;               ///< From halo_rows, if the input is to have a halo.
    bool prefers_wide = false;  ///< The output's neighbours in memory lie along the width.
    int width_multiple = 1;     ///< To which a box may overhang the end of a row.
    std::function<bool(const Box&)> accepts = [](const Box&) { return true; };
};

/// The box that covers the outputs (of one phase) most cheaply, if any meets the request.
std::optional<Box> best_box(const Correlation& shape, const BoxRequest& request);

kernel::Boxes cover(const Correlation& shape, const Box& box);

}  // namespace tandem::convolution::hopper

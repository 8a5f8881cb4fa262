// Cuts a convolution's output positions into boxes for TMA
// (kernels_cl/nvidia/hopper/convolution/tiling.h).
#pragma once

#include <optional>

#include "core/ops/convolution/gemm.hpp"
#include "core/ops/gemm/hopper.hpp"

namespace tandem::kernel {
#include "kernels_cl/nvidia/hopper/convolution/tiling.h"
}

namespace tandem::convolution::hopper {

using namespace gemm::hopper;

using Spatial = std::array<int, SPATIAL_AXES>;

inline constexpr int height = 1;
inline constexpr int width = 2;

Spatial spatial_of(const Correlation& shape, int Axis::* member);

struct Box {
    Spatial extents{1, 1, 1};
    int images = 1;

    [[nodiscard]] int row_lines() const { return extents[0] * extents[width] * images; }
    [[nodiscard]] int lines() const { return row_lines() * extents[height]; }

    /// The patch of input that serves all the taps of a column, which reach so many rows further.
    [[nodiscard]] Box taller(int rows) const {
        return {{extents[0], extents[height] + rows, extents[width]}, images};
    }
};

/// Whether TMA and the phases can step through the input and the output.
bool has_small_steps(const Correlation& shape);

/// How many rows beyond a box a column of the filter reaches, if one patch can serve the column.
std::optional<int> column_reach(const Correlation& shape);

struct BoxRequest {
    int points;
    bool exact = false;         ///< Lines that no copy wrote would be summed.
    int reach = 0;              ///< From column_reach, if a patch is to serve a column.
    bool prefers_wide = false;  ///< The output's neighbours in memory lie along the width.
    int width_multiple = 1;
    bool (*accepts)(const Correlation&, const Box&) = nullptr;
};

/// The box that covers the outputs (of one phase) most cheaply, if any meets the request.
std::optional<Box> best_box(const Correlation& shape, const BoxRequest& request);

kernel::Boxes cover(const Correlation& shape, const Box& box);

}  // namespace tandem::convolution::hopper

// Shares the rows of a packed tensor out among a CPU's cores, for softmax, reductions and the layer
// norms (kernels_cl/cpu/rows/tiles.cl).
#pragma once

#include "core/ops/common/variants.hpp"

namespace tandem::kernel {
#include "kernels_cl/cpu/rows/tiles.h"
}  // namespace tandem::kernel

namespace tandem::streaming::cpu {

/// With so many tasks for each core, unequal shares cost little.
inline constexpr int64_t tasks_that_even_out = 8;

/// A core streams narrower pieces of a layer badly, so it takes part of the layers instead.
inline constexpr int64_t least_rows_across = 256;

/// What every such kernel for a CPU needs, of the device and of its largest tensor.
Refusal refusal(const Tensor& data, const DeviceFacts& device);

/// In floats.
inline int vector_width(const DeviceFacts& device) {
    return std::clamp(device.vector_width, 4, 16);
}

/// With the definitions that kernels_cl/cpu/vectors.cl needs.
ProgramSpec program(std::string_view file, DataType type, int width);

/// An item for each of `tasks` equal things, or for each run of them if they are many.
Grid grid_for(int64_t tasks, const DeviceFacts& device);

/// The axes of a packed tensor as rows, which run where `strides[per_row]` is 0. There is none if
/// the two kinds of axis alternate too often. Its tiles are left to `Tiles`.
std::optional<kernel::Tiling> rows_of(const elementwise::Axes& axes, int per_row);

struct Tiles {
    /// A tile has a multiple of `granule` rows, which may be at most MAX_TILE_ROWS.
    Tiles(const kernel::Tiling& rows, int64_t granule, int64_t cores);

    [[nodiscard]] int64_t count() const { return shape.images * shape.image_tiles; }
    /// Into how many parts to cut an axis of the rows, so that every core has an equal share.
    /// `repeats` counts the arrays of this shape that the rows run through.
    [[nodiscard]] int parts_for(int64_t cut_length, int64_t repeats,
                                const DeviceFacts& device) const;
    [[nodiscard]] ProgramSpec program(std::string_view file, DataType type,
                                      const DeviceFacts& device) const;

    kernel::Tiling shape;
};

/// Whether neighbours in memory belong to different rows.
inline bool runs_across(const kernel::Tiling& shape) {
    return shape.length == 1;
}

}  // namespace tandem::streaming::cpu

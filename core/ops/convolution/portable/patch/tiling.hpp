// A correlation of narrow groups as one sequence of pixels, and what the launches of all its
// kernels share (kernels_cl/portable/convolution/patch/tiling.h).
#pragma once

#include "core/ops/convolution/gemm.hpp"

namespace tandem::kernel {
#include "kernels_cl/portable/convolution/patch/tiling.h"
}

namespace tandem::convolution {

struct PatchTiling {
    /// How a kernel takes a tile.
    struct Tile {
        int pixels;
        int threads;
        int has_one_layer = 0;  ///< A work-group's taps all lie in one layer of the filter.
        int feeds_async = 0;    ///< With cp.async into two stages, and not through registers.
    };

    /// The tiling whose blocks of columns make the least work, or none if no patch fits in the
    /// registers where its loads wait, or if cp.async would have no whole vectors.
    static std::optional<PatchTiling> best(const Problem& problem, const Correlation& shape,
                                           Tile tile, const DeviceFacts& device);

    [[nodiscard]] int slice_width() const { return SLICE_BYTES / element_bytes(); }
    [[nodiscard]] int64_t slices() const { return divide_up(shape.groups, layout.slice_groups); }
    [[nodiscard]] int index_bytes() const { return has_wide_index ? 8 : 4; }

    /// The room for a patch, in few enough sizes that programs are shared.
    [[nodiscard]] int patch_pixels() const;
    /// The size of the kernels' FeedMemory.
    [[nodiscard]] int feed_bytes() const;
    /// The registers in which a thread's loads wait.
    [[nodiscard]] int feed_registers() const;
    /// What a compute unit spends on a tile's loads and stores.
    [[nodiscard]] double access_cycles() const;

    /// The channels that one access takes, or ALONG_PIXELS.
    [[nodiscard]] int output_access() const;

    /// The work-groups that share a slice's tiles, as evenly as can be, with at most `most` in the
    /// whole grid.
    [[nodiscard]] int64_t grid_height(int64_t most) const;

    /// Adds to a launch, which has its program and its kernel, the grid's first two axes, the
    /// definitions for feed.cl, and the arguments up to the second buffer.
    void start(Launch& launch, int64_t groups, int local_bytes, const DeviceFacts& device) const;

    Correlation shape;
    kernel::PatchTiling layout;
    Tile tile;
    bool is_wgrad;
    bool has_wide_index;

private:
    [[nodiscard]] int element_bytes() const {
        return size_of(static_cast<DataType>(shape.input_type));
    }
    [[nodiscard]] int input_access() const;
    [[nodiscard]] int access_to(const View& view, int channels) const;
};

/// Completes the plan of a weight gradient, whose launch leaves so many partial sums in the order
/// of split, filter, tap and channel.
void append_reduction(Plan& plan, const Problem& problem, int64_t splits,
                      const DeviceFacts& device);

}  // namespace tandem::convolution

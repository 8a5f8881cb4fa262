// How a matrix product is dealt out to the items of kernels_cl/cpu/convolution_vector.cl.
#pragma once

#include "core/ops/convolution/cpu/common.hpp"

namespace tandem::convolution::cpu {

/// The most that an item holds, so that what it works on fits a second-level cache of 1 MB.
struct ItemRoom {
    static constexpr int rows = 432;
    static constexpr int columns = 2048;
    static constexpr int packed_floats = 128 * 1024;
    static constexpr int sum_floats = 256 * rows;

    static_assert(rows % RegisterTile::rows == 0, "a block's last tile may overhang");
    static_assert(sum_floats / 2 / columns >= RegisterTile::rows, "the widest block needs a tile");
};

struct ProductSize {
    int64_t groups;
    int64_t rows;
    int64_t columns;
    int64_t depth;
    bool is_promoted;  ///< The depth is so long that each sum needs room for a total too.
};

/// The most of each that an item takes at a time.
struct Blocking {
    int rows;  ///< If it keeps its panels. Otherwise it takes all that it has room for.
    int columns;
    int chunk;
};

struct Sharing {
    int64_t row_shares;
    int64_t panel_shares;
    int64_t blocks;
    bool keeps_panels;
};

/// The sharing that a model of the device expects to end first.
Sharing share_out(const ProductSize& size, const Blocking& blocking, const DeviceFacts& device);

}  // namespace tandem::convolution::cpu

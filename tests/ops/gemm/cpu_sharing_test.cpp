// An item on a CPU works in arrays of a fixed size, so no sharing may give it more than they hold.
#include <gtest/gtest.h>

#include "core/ops/gemm/cpu.hpp"

namespace tandem::gemm::cpu {
namespace {

struct ProductSize {
    [[nodiscard]] Gemm gemm() const {
        return {batch, index_shape(1, {1, 1, rows}), columns, depth, miopenFloat, {}};
    }

    int batch;
    int rows;
    int columns;
    int depth;
};

void expect_to_fit(const ProductSize& size, const Blocking& blocking, const DeviceFacts& device) {
    SCOPED_TRACE(testing::Message()
                 << size.rows << " x " << size.columns << " x " << size.depth << " on "
                 << device.compute_units << " cores of width " << device.vector_width);
    const Sharing sharing =
        share_out(size.gemm(), blocking, {divide_up(size.depth, blocking.chunk)}, device);
    const int panel = RegisterTile(device).columns();
    const int64_t tiles = divide_up(size.rows, RegisterTile::rows);
    const int64_t panels = divide_up(size.columns, panel);
    const int64_t rows = divide_up(tiles, sharing.blocks) * RegisterTile::rows;
    const int64_t columns = divide_up(panels, sharing.panel_shares) * panel;

    EXPECT_LE(sharing.row_shares, sharing.blocks);
    EXPECT_LE(sharing.blocks, tiles);
    EXPECT_LE(sharing.panel_shares, panels);
    EXPECT_LE(rows, ItemRoom::rows);
    EXPECT_LE(columns, ItemRoom::columns);
    EXPECT_LE(rows * (size.depth > blocking.chunk ? columns : panel), ItemRoom::accumulators);
    EXPECT_LE(sharing.keeps_panels ? size.depth * columns : 0, ItemRoom::packed_floats);
}

TEST(CpuSharing, FitsAnItem) {
    for (const auto& [cores, width] : {std::pair{1, 16}, {2, 16}, {7, 8}, {96, 4}}) {
        const DeviceFacts device{.compute_units = cores, .vector_width = width};
        for (const int rows : {1, 49, 433, 1'000'003}) {
            for (const int columns : {1, 65, 2049, 30'000}) {
                for (const int depth : {1, 145, 2049, 100'000}) {
                    expect_to_fit({1, rows, columns, depth}, {96, ItemRoom::columns, 144}, device);
                    expect_to_fit({3, rows, columns, depth}, {192, 512, 72}, device);
                }
            }
        }
    }
}

TEST(CpuSharing, GivesEveryCoreWork) {
    const DeviceFacts device{.compute_units = 16, .vector_width = 16};
    for (const ProductSize& size : {ProductSize{1, 49, 2048, 512}, {1, 3136, 64, 64}}) {
        const Sharing sharing = share_out(size.gemm(), {96, ItemRoom::columns, 144},
                                          {divide_up(size.depth, 144)}, device);
        EXPECT_EQ(sharing.row_shares * sharing.panel_shares, 16);
    }
}

}  // namespace
}  // namespace tandem::gemm::cpu

#include "core/ops/convolution/cpu/sharing.hpp"

namespace tandem::convolution::cpu {
namespace {

/// In multiply-adds for each step of the depth.
double cost_of(const Sharing& sharing, const ProductSize& size, const DeviceFacts& device) {
    // Packing a panel takes as long as multiplying it by so many rows, and fetching a row as long
    // as multiplying it by so many columns. Both were fitted to ResNet-50's layers with AVX-512.
    constexpr double packing_rows = 24;
    constexpr double fetching_columns = 6;

    const int panel = RegisterTile(device).columns();
    const auto rows =
        static_cast<double>(round_up(divide_up(size.rows, sharing.row_shares), RegisterTile::rows));
    const auto columns = static_cast<double>(
        std::min(size.columns, round_up(divide_up(size.columns, sharing.panel_shares), panel)));
    const int64_t items = sharing.row_shares * sharing.panel_shares * size.groups;
    const auto turns = static_cast<double>(divide_up(items, device.compute_units));
    return turns * (rows + packing_rows) * (columns + fetching_columns);
}

/// The fewest items that have at most `panels` each, and that give the cores equal shares. More
/// would even out the cores' speeds, but were measured to lose more than that by packing again.
Sharing sharing_of(int64_t panels, const ProductSize& size, const Blocking& blocking,
                   const DeviceFacts& device) {
    const int64_t columns = panels * RegisterTile(device).columns();
    const int64_t panel_shares = divide_up(size.columns, columns);
    const bool keeps_panels = size.depth * columns <= ItemRoom::packed_floats;

    int64_t block_rows = keeps_panels ? blocking.rows : ItemRoom::rows;
    if (size.depth > blocking.chunk)
        block_rows =
            std::min(block_rows, ItemRoom::sum_floats / (size.is_promoted ? 2 : 1) / columns);
    const int64_t block_tiles = block_rows / RegisterTile::rows;

    const int64_t tiles = divide_up(size.rows, RegisterTile::rows);
    const int64_t others = panel_shares * size.groups;
    int64_t item_tiles = divide_up(tiles, divide_up(device.compute_units, others));
    if (!keeps_panels) item_tiles = std::min(item_tiles, block_tiles);
    const int64_t row_shares = balanced_parts(tiles, item_tiles, others, device);
    const int64_t blocks = row_shares * divide_up(divide_up(tiles, row_shares), block_tiles);
    return {row_shares, panel_shares, std::min(blocks, tiles), keeps_panels};
}

}  // namespace

Sharing share_out(const ProductSize& size, const Blocking& blocking, const DeviceFacts& device) {
    const int64_t most_columns = std::min<int64_t>(size.columns, blocking.columns);
    std::vector<Sharing> candidates;
    for (int64_t panels = divide_up(most_columns, RegisterTile(device).columns()); panels > 0;
         --panels) {
        candidates.push_back(sharing_of(panels, size, blocking, device));
    }
    return std::ranges::min(candidates, {},
                            [&](const Sharing& sharing) { return cost_of(sharing, size, device); });
}

}  // namespace tandem::convolution::cpu

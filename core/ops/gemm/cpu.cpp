#include "core/ops/gemm/cpu.hpp"

namespace tandem::kernel {
#include "kernels_cl/cpu/gemm/blocking.h"
}

namespace tandem::gemm::cpu {
namespace {

/// A chunk of a panel is about the size of a first-level cache.
int max_chunk(const DeviceFacts& device) {
    return RegisterTile(device).columns() <= 16 ? 288 : 144;
}

/// The chunks of K are of equal length, in whole vectors.
int64_t chunk_of(const Gemm& gemm, const Blocking& blocking, const DeviceFacts& device) {
    const int k = std::max(gemm.shape.k, 1);
    return round_up(divide_up(k, divide_up(k, blocking.chunk)), RegisterTile(device).width);
}

/// In multiply-adds for each k.
double cost_of(const Sharing& sharing, const Gemm& gemm, const DeviceFacts& device) {
    // Packing a panel takes as long as multiplying it by so many rows, and fetching a row as long
    // as multiplying it by so many columns. Both were fitted to ResNet-50's layers with AVX-512.
    const double packing_rows = gemm.has_packed_b ? 8 : 24;
    constexpr double fetching_columns = 6;

    const int panel = RegisterTile(device).columns();
    const auto rows =
        static_cast<double>(round_up(divide_up(gemm.m(), sharing.row_shares), RegisterTile::rows));
    const auto columns = static_cast<double>(std::min<int64_t>(
        gemm.shape.n, round_up(divide_up(gemm.shape.n, sharing.panel_shares), panel)));
    const int64_t items = sharing.row_shares * sharing.panel_shares * gemm.shape.batch;
    const auto turns = static_cast<double>(divide_up(items, device.compute_units));
    return turns * (rows + packing_rows) * (columns + fetching_columns);
}

/// The fewest items that have at most `panels` each, and that give the cores equal shares. More
/// would even out the cores' speeds, but were measured to lose more than that by packing again.
Sharing sharing_of(int64_t panels, const Gemm& gemm, const Blocking& blocking,
                   const DeviceFacts& device) {
    const int64_t k = gemm.shape.k;
    const int64_t columns = panels * RegisterTile(device).columns();
    const int64_t panel_shares = divide_up(gemm.shape.n, columns);
    const bool keeps_panels = k * columns <= ItemRoom::packed_floats;

    // Where K is so long that accumulators are promoted, each needs room for a total too.
    const bool promotes =
        divide_up(k, chunk_of(gemm, blocking, device)) * CHUNK_ADDITIONS > MAX_CHAIN;
    int64_t block_rows = keeps_panels ? blocking.rows : ItemRoom::rows;
    if (k > blocking.chunk)
        block_rows = std::min(block_rows, ItemRoom::accumulators / (promotes ? 2 : 1) / columns);
    const int64_t block_tiles = block_rows / RegisterTile::rows;

    const int64_t tiles = divide_up(gemm.m(), RegisterTile::rows);
    const int64_t others = panel_shares * gemm.shape.batch;
    int64_t item_tiles = divide_up(tiles, divide_up(device.compute_units, others));
    if (!keeps_panels) item_tiles = std::min(item_tiles, block_tiles);
    const int64_t row_shares = balanced_parts(tiles, item_tiles, others, device);
    const int64_t blocks = row_shares * divide_up(divide_up(tiles, row_shares), block_tiles);
    return {row_shares, panel_shares, std::min(blocks, tiles), keeps_panels};
}

}  // namespace

Refusal refusal(DataType type, const DeviceFacts& device) {
    return first_unmet({
        {!device.is_gpu && !device.emulates_gpu, "a device that is a CPU, and emulates no GPU"},
        {device.scarce_stack_bytes == 0, "threads with 1.5 MB of stack (`ulimit -s`)"},
        {widens_to_float(type), "fp32, fp16 or bf16 data"},
    });
}

ProgramSpec program(std::string_view file, DataType type, const EpilogueLayout& epilogue,
                    const DeviceFacts& device) {
    const RegisterTile tile(device);
    ProgramSpec spec{file,
                     {{"TYPE", type},
                      {"OUTPUT_TYPE", epilogue.output_type},
                      {"WIDE_INDEX", 1},  // Offsets cost the same in 64 bits.
                      {"WIDTH", tile.width},
                      {"TILE_ROWS", RegisterTile::rows},
                      {"TILE_VECTORS", tile.vectors}}};
    define_activation(spec, epilogue.activation);
    return spec;
}

int64_t balanced_parts(int64_t total, int64_t most, int64_t other_parts,
                       const DeviceFacts& device) {
    int64_t parts = divide_up(total, most);
    while (parts < total && parts * other_parts % device.compute_units != 0) ++parts;
    return parts;
}

std::vector<Blocking> blockings(const DeviceFacts& device) {
    const int chunk = max_chunk(device);
    return {
        {96, ItemRoom::columns, chunk}, {192, 128, chunk}, {48, 512, chunk}, {144, 512, chunk / 2}};
}

Sharing share_out(const Gemm& gemm, const Blocking& blocking, const DeviceFacts& device) {
    std::vector<Sharing> candidates;
    const int most_columns = std::min(gemm.shape.n, blocking.columns);
    for (int64_t panels = divide_up(most_columns, RegisterTile(device).columns()); panels > 0;
         --panels)
        candidates.push_back(sharing_of(panels, gemm, blocking, device));
    return std::ranges::min(candidates, {},
                            [&](const Sharing& sharing) { return cost_of(sharing, gemm, device); });
}

void append(Plan& plan, const Gemm& gemm, const Loader& loader, const Blocking& blocking,
            const DeviceFacts& device) {
    const int panel = RegisterTile(device).columns();
    const Sharing sharing = share_out(gemm, blocking, device);
    const int store = gemm.epilogue.output.inner == 1 ? STORE_ALONG_N : STORE_ALONG_M;
    const auto [outer, middle, inner] = loader.b_batch;
    const int b_matrices = gemm.has_packed_b ? outer * middle * inner : 0;
    const kernel::CpuBlocking layout{.blocks = static_cast<int>(sharing.blocks),
                                     .panels = static_cast<int>(divide_up(gemm.shape.n, panel)),
                                     .chunk = static_cast<int>(chunk_of(gemm, blocking, device)),
                                     .store = gemm.folds ? store : STORE_SINGLY,
                                     .reads_in_place = loader.reads_a_in_place,
                                     .keeps_panels = sharing.keeps_panels,
                                     .is_set_up = gemm.has_packed_b,
                                     .matrix_steps = {outer > 1 ? middle * inner : 0,
                                                      middle > 1 ? inner : 0, inner > 1 ? 1 : 0}};
    const int64_t packed_floats = int64_t{b_matrices} * layout.panels * panel * gemm.shape.k;

    ProgramSpec spec = program(loader.file, gemm.type, gemm.epilogue, device);
    spec.define({{"MAX_ROWS", ItemRoom::rows},
                 {"MAX_PANELS", ItemRoom::columns / panel},
                 {"MAX_CHUNK", max_chunk(device)},
                 {"MAX_PACKED", ItemRoom::packed_floats},
                 {"MAX_ACCUMULATORS", ItemRoom::accumulators},
                 {"A_ALONG_M", loader.copies_a_along_m}});
    const BufferArgument b{loader.slots[1]};
    const BufferArgument packed = reserve_packed(plan, packed_floats * size_of(miopenFloat), true);
    if (packed_floats > 0) {
        Gemm alone(b_matrices, index_shape(1, {1, 1, 1}), gemm.shape.n, gemm.shape.k, gemm.type,
                   {});
        alone.shape.inner_batch[0] = kernel::fast_divmod(middle);
        alone.shape.inner_batch[1] = kernel::fast_divmod(inner);
        Launch& set_up = plan.launches.emplace_back(Launch{
            spec, "pack_weights", {1, {layout.panels, 1, b_matrices}}, loader.set_up_arguments});
        set_up.arguments.insert(set_up.arguments.end(), {constant(alone.shape), b, packed});
        set_up.is_set_up = true;
    }
    Launch launch{spec,
                  loader.kernel,
                  {1, {sharing.row_shares, sharing.panel_shares, gemm.shape.batch}},
                  loader.arguments};
    launch.arguments.insert(launch.arguments.end(), {constant(gemm.shape), constant(layout), b,
                                                     packed, BufferArgument{loader.slots[0]}});
    append_epilogue_arguments(launch.arguments, gemm.output_type());
    plan.launches.push_back(std::move(launch));
}

}  // namespace tandem::gemm::cpu

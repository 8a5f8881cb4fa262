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

bool normalizes(const EpilogueLayout& epilogue) {
    return (epilogue.steps & STEP_NORMALIZE) != 0;
}

// Packing a panel takes as long as multiplying it by so many rows, and fetching a row as long as
// multiplying it by so many columns. All were fitted to ResNet-50's layers with AVX-512.
constexpr int packing_rows = 24;
constexpr int set_up_rows = 8;
constexpr int fetching_columns = 6;

/// In multiply-adds.
double cost_of(const Sharing& sharing, const Gemm& gemm, const DeviceFacts& device) {
    const int panel = RegisterTile(device).columns();
    const int64_t rows = round_up(divide_up(gemm.m(), sharing.row_shares), RegisterTile::rows) +
                         (gemm.has_packed_b ? set_up_rows : packing_rows);
    const int64_t columns = std::min<int64_t>(
        gemm.shape.n, round_up(divide_up(gemm.shape.n, sharing.panel_shares), panel));
    const int64_t items =
        sharing.row_shares * sharing.panel_shares * sharing.batch * sharing.splits;
    const double k = static_cast<double>(std::max(gemm.shape.k, 1)) *
                     static_cast<double>(divide_up(sharing.chunks, sharing.splits)) /
                     static_cast<double>(sharing.chunks);
    const double multiplying = static_cast<double>(divide_up(items, device.compute_units)) * k *
                               static_cast<double>(rows * (columns + fetching_columns));
    if (sharing.splits == 1) return multiplying;
    return multiplying + launch_cost +
           partial_sum_cost * static_cast<double>(gemm.results()) * sharing.splits /
               device.compute_units;
}

/// The fewest items that have at most `panels` each, and that give the cores equal shares. More
/// would even out the cores' speeds, but were measured to lose more than that by packing again.
Sharing sharing_of(int64_t panels, int splits, const Gemm& gemm, const Blocking& blocking,
                   int64_t chunks, const DeviceFacts& device) {
    const int64_t columns = panels * RegisterTile(device).columns();
    const int64_t panel_shares = divide_up(gemm.shape.n, columns);
    const bool keeps_panels = gemm.shape.k * columns <= ItemRoom::packed_floats;

    // Where K is so long that accumulators are promoted, each needs room for a total too.
    const bool promotes = chunks * CHUNK_ADDITIONS > MAX_CHAIN;
    int64_t block_rows = keeps_panels ? blocking.rows : ItemRoom::rows;
    if (chunks > 1)
        block_rows = std::min(block_rows, ItemRoom::accumulators / (promotes ? 2 : 1) / columns);
    const int64_t block_tiles = block_rows / RegisterTile::rows;

    const int64_t tiles = divide_up(gemm.m(), RegisterTile::rows);
    const int64_t others = panel_shares * gemm.shape.batch * splits;
    int64_t item_tiles = divide_up(tiles, divide_up(device.compute_units, others));
    if (!keeps_panels) item_tiles = std::min(item_tiles, block_tiles);
    const int64_t row_shares = balanced_parts(tiles, item_tiles, others, device);
    const int64_t blocks = row_shares * divide_up(divide_up(tiles, row_shares), block_tiles);
    return {.row_shares = row_shares,
            .panel_shares = panel_shares,
            .batch = gemm.shape.batch,
            .splits = splits,
            .blocks = std::min(blocks, tiles),
            .max_block_rows = block_tiles * RegisterTile::rows,
            .chunks = chunks,
            .keeps_panels = keeps_panels};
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
                      {"OMITS_NORM_PARAMETERS", !normalizes(epilogue)},
                      {"WIDTH", tile.width},
                      {"TILE_ROWS", RegisterTile::rows},
                      {"TILE_VECTORS", tile.vectors}}};
    define_activation(spec, epilogue.activation);
    return spec;
}

void append_epilogue(Launch& launch, const EpilogueLayout& epilogue) {
    append_epilogue_arguments(launch.arguments, static_cast<DataType>(epilogue.output_type), 1,
                              normalizes(epilogue));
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

int64_t Sharing::cost_in_rows(int64_t count, int64_t rows, const DeviceFacts& device) const {
    // An item that keeps its panels only has each block's lists to make, and a patch's halo to
    // copy.
    const int overhead = keeps_panels ? RegisterTile::rows : packing_rows;
    const int64_t turns =
        keeps_panels ? divide_up(count, row_shares)
                     : divide_up(count * panel_shares * batch * splits, device.compute_units);
    return turns * (round_up(rows, RegisterTile::rows) + overhead);
}

void Sharing::set_blocks(int64_t count) {
    blocks = count;
    row_shares = keeps_panels ? std::min(row_shares, count) : count;
}

Sharing share_out(const Gemm& gemm, const Blocking& blocking, Chunks chunks,
                  const DeviceFacts& device) {
    const int64_t most_splits =
        std::min<int64_t>({chunks.may_split ? chunks.count : 1, device.compute_units,
                           max_splits(gemm.results()), Grid::max_outer_groups / gemm.shape.batch});
    const int64_t most_panels =
        divide_up(std::min(gemm.shape.n, blocking.columns), RegisterTile(device).columns());
    std::vector<Sharing> candidates;
    for (auto splits = static_cast<int>(std::max<int64_t>(most_splits, 1)); splits > 0;
         splits /= 2) {
        for (int64_t panels = most_panels; panels > 0; --panels)
            candidates.push_back(sharing_of(panels, splits, gemm, blocking, chunks.count, device));
    }
    return std::ranges::min(candidates, {},
                            [&](const Sharing& sharing) { return cost_of(sharing, gemm, device); });
}

EpilogueLayout epilogue_of_splits(const Gemm& gemm, int splits) {
    if (splits == 1) return gemm.epilogue;
    return {.activation = miopenActivationPASTHRU,
            .output_type = miopenFloat,
            .output = gemm.partials_view(false)};
}

void append_splits(Plan& plan, Launch launch, Gemm gemm, int splits, const DeviceFacts& device) {
    const std::size_t output = launch.arguments.size();
    append_epilogue(launch, epilogue_of_splits(gemm, splits));
    if (splits > 1) launch.arguments[output] = BufferArgument{temporary_slot};
    plan.launches.push_back(std::move(launch));
    gemm.shape.splits = splits;
    if (splits > 1) gemm.append_reduction(plan, {.along_second = false, .width = 1}, device);
}

void append(Plan& plan, const Gemm& gemm, const Loader& loader, const Sharing& sharing,
            const DeviceFacts& device) {
    const int panel = RegisterTile(device).columns();
    const EpilogueLayout epilogue = epilogue_of_splits(gemm, sharing.splits);
    const int store = epilogue.output.inner == 1 ? STORE_ALONG_N : STORE_ALONG_M;
    const auto [outer, middle, inner] = loader.b_batch;
    const int b_matrices = gemm.has_packed_b ? outer * middle * inner : 0;
    const kernel::CpuBlocking layout{.blocks = static_cast<int>(sharing.blocks),
                                     .panels = static_cast<int>(divide_up(gemm.shape.n, panel)),
                                     .chunks = static_cast<int>(sharing.chunks),
                                     .store = gemm.folds ? store : STORE_SINGLY,
                                     .keeps_panels = sharing.keeps_panels,
                                     .is_set_up = gemm.has_packed_b,
                                     .matrix_steps = {outer > 1 ? middle * inner : 0,
                                                      middle > 1 ? inner : 0, inner > 1 ? 1 : 0}};
    const int64_t packed_floats = int64_t{b_matrices} * layout.panels * panel * gemm.shape.k;

    ProgramSpec spec = program(loader.file, gemm.type, epilogue, device);
    std::ranges::copy(loader.definitions, std::back_inserter(spec.definitions));
    spec.define({{"MAX_ROWS", ItemRoom::rows},
                 {"MAX_PANELS", ItemRoom::columns / panel},
                 {"MAX_CHUNK", max_chunk(device)},
                 {"MAX_PACKED", ItemRoom::packed_floats},
                 {"MAX_COPIED", ItemRoom::copied_floats},
                 {"MAX_ACCUMULATORS", ItemRoom::accumulators}});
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
                  {1, {sharing.row_shares, sharing.panel_shares, sharing.batch * sharing.splits}},
                  loader.arguments};
    kernel::GemmShape shape = gemm.shape;
    shape.splits = sharing.splits;
    launch.arguments.insert(launch.arguments.end(), {constant(shape), constant(layout), b, packed,
                                                     BufferArgument{loader.slots[0]}});
    append_splits(plan, std::move(launch), gemm, sharing.splits, device);
}

}  // namespace tandem::gemm::cpu

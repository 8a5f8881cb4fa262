#include "core/ops/gemm/tiles.hpp"

namespace tandem::gemm {
namespace {

constexpr int max_threads = 256;
constexpr std::array<TileConfig, 4> tiles{{{64, 64, 1}, {128, 32, 1}, {128, 64, 1}, {128, 128, 1}}};

/// An upper bound on the size of the kernel's TileMemory. A loader's tables may take 16 bytes for
/// each row, 64 for each k and 4 for each column.
int64_t local_bytes(const Atom& atom, const TileConfig& tile, bool wide_index) {
    const int padding = atom.staged_bytes == 2 ? 8 : 4;
    const auto staged = [&](int mn) {
        const int mn_major = atom.k * (mn + padding);
        return atom.staged_bytes == 2 ? std::max(mn_major, mn * (atom.k + padding)) : mn_major;
    };
    const int stages = 2 * (staged(tile.m) + staged(tile.n)) * atom.staged_bytes;
    const int slab = (atom.staged_bytes == 8 ? 72 : 68) * (tile.n + 4) * 4;
    const int tables = (tile.m + 4 * atom.k) * 16 + tile.n * 4;
    return std::max(stages, slab) + tables * (wide_index ? 2 : 1);
}

int64_t tile_count(const Gemm& gemm, const TileConfig& tile) {
    return divide_up(gemm.m(), tile.m) * divide_up(gemm.shape.n, tile.n);
}

/// In multiply-adds of the busiest compute unit.
double estimated_time(const Atom& atom, const Gemm& gemm, const TileConfig& tile,
                      const DeviceFacts& device) {
    // One group alone leaves a unit idle at every barrier, and storing a result costs several
    // loads.
    constexpr double least_groups_per_unit = 1.5;
    constexpr double store_cost = 3;
    const double area = tile.m * tile.n;
    const int64_t k = round_up(divide_up(gemm.shape.k, tile.splits), atom.k);
    const double per_group = static_cast<double>(k) * (area + atom.load_cost * (tile.m + tile.n)) +
                             area * atom.load_cost * store_cost * (tile.splits > 1 ? 3 : 1);
    const int64_t per_unit =
        divide_up(tile_count(gemm, tile) * gemm.shape.batch * tile.splits, device.compute_units);
    return per_group * std::max(static_cast<double>(per_unit), least_groups_per_unit);
}

/// No split, and those that would give each compute unit two or four groups.
std::vector<int> split_choices(const Atom& atom, const Gemm& gemm, const TileConfig& tile,
                               const DeviceFacts& device) {
    constexpr int least_steps = 4;
    const int most = gemm.accumulates_floats()
                         ? std::min(max_splits(gemm.results()), gemm.shape.k / atom.k / least_steps)
                         : 1;
    std::vector<int> choices{1};
    for (const int per_unit : {2, 4}) {
        const int64_t filling =
            per_unit * device.compute_units / (tile_count(gemm, tile) * gemm.shape.batch);
        if (const int64_t splits = std::min<int64_t>(filling, most); splits > choices.back())
            choices.push_back(static_cast<int>(splits));
    }
    return choices;
}

}  // namespace

Atom Atom::fma(DataType type, const DeviceFacts& device) {
    const int bytes = size_of(computing_type(type));
    return {.needs = first_unmet({arithmetic_in(type, device)}),
            .file = "kernels_cl/portable/gemm/fma_atom.cl",
            .k = 64 / bytes,
            .additions = 64 / bytes,
            .staged_bytes = bytes,
            .load_cost = 24,
            .narrow_tile_threads = 128};
}

Atom Atom::matrix(DataType type, const DeviceFacts& device) {
    // In the order of MatrixUnit.
    constexpr std::array<std::string_view, 5> files{
        "", "kernels_cl/nvidia/mma_atom.cl", "kernels_hip/mfma_atom.hip",
        "kernels_hip/wmma_atom.hip", "kernels_hip/wmma_atom.hip"};
    return {.needs = first_unmet(
                {{device.matrix_unit != MatrixUnit::none, "a device with matrix instructions"},
                 {is_16_bit(type), "fp16 or bf16 data"}}),
            .file = files.at(static_cast<std::size_t>(device.matrix_unit)),
            .k = 32,
            .additions = 2,
            .staged_bytes = 2,
            .load_cost = 128};
}

Refusal Atom::refusal(const Gemm& gemm, const DeviceFacts& device) const {
    constexpr int64_t least_local_bytes = 32L * 1024;
    return first_unmet({
        {device.max_group_size >= max_threads && device.local_bytes >= least_local_bytes,
         "a device with groups of 256 threads and 32 KB of local memory"},
        {needs.empty(), needs},
        {gemm.shape.batch <= Grid::max_outer_groups, "at most 65535 groups or matrices"},
        {tile_count(gemm, tiles.front()) * max_threads <= Grid::max_threads,
         "fewer than 2^24 tiles in a matrix"},
    });
}

std::vector<TileConfig> Atom::configs(const Gemm& gemm, const DeviceFacts& device) const {
    std::vector<TileConfig> list;
    for (const TileConfig& tile : tiles) {
        if (local_bytes(*this, tile, gemm.has_wide_index) > device.local_bytes) continue;
        for (const int splits : split_choices(*this, gemm, tile, device))
            list.push_back({tile.m, tile.n, splits});
    }
    // A fused GEMM stays one launch unless most of the device would be idle. A search may still
    // find a split faster.
    const bool is_fused = gemm.epilogue.activation != miopenActivationPASTHRU ||
                          (gemm.epilogue.steps & ~STEP_BLEND) != 0;
    const bool stays_whole =
        is_fused && 4 * tile_count(gemm, tiles.front()) * gemm.shape.batch >= device.compute_units;
    std::ranges::stable_sort(list, {}, [&](const TileConfig& tile) {
        return std::pair(stays_whole && tile.splits > 1, estimated_time(*this, gemm, tile, device));
    });
    return list;
}

void Atom::append(Plan& plan, Gemm gemm, TileLoader loader, const TileConfig& tile,
                  const DeviceFacts& device) const {
    // Where waves are 64 wide, a group has only one for each SIMD, and must leave half of its
    // unit's 64 KB to another that can work while it waits.
    const bool saves_memory = device.wave_width == 64;
    const int threads = tile.n < 128 ? narrow_tile_threads : max_threads;
    gemm.split_k(tile.splits, k);
    const MatrixAccess output = gemm.output_access();

    Launch launch{gemm.program(loader.file, output),
                  loader.kernel,
                  {threads, {tile_count(gemm, tile), gemm.shape.batch, gemm.shape.splits}},
                  std::move(loader.arguments)};
    launch.program.parts = {file};
    launch.program.define(
        {{"THREADS", threads},
         {"TILE_M", tile.m},
         {"TILE_N", tile.n},
         {"TILE_K", k},
         {"STEP_ADDITIONS", additions},
         promotion_for(gemm.type == miopenInt8 ? 0
                                               : divide_up(gemm.shape.k_per_split, k) * additions),
         {"STAGE_COUNT", saves_memory ? 1 : 2},
         {"SLAB_ROWS", saves_memory || staged_bytes == 8 ? 32 : 64},
         {"A_ALONG_K", loader.a.along_second},
         {"A_WIDTH", loader.a.width},
         {"B_ALONG_K", loader.b.along_second},
         {"B_WIDTH", loader.b.width}});
    launch.arguments.insert(
        launch.arguments.end(),
        {constant(gemm.shape), constant(kernel::fast_divmod(divide_up(gemm.shape.n, tile.n))),
         BufferArgument{loader.slots[0], loader.a.width * size_of(gemm.type)},
         BufferArgument{loader.slots[1], loader.b.width * size_of(gemm.type)},
         BufferArgument{temporary_slot}});
    append_epilogue_arguments(launch.arguments, gemm.output_type(),
                              output.width * size_of(gemm.output_type()));
    plan.launches.push_back(std::move(launch));
    if (gemm.shape.splits > 1) gemm.append_reduction(plan, output, device);
}

}  // namespace tandem::gemm

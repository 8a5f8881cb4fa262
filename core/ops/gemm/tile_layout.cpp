#include "core/ops/gemm/tile_layout.hpp"

namespace tandem::gemm {
namespace {

constexpr int fragment_side = 16;
/// The accumulators of a thread on the FMA atom: one block of 4 x 4, or at most four.
constexpr int fma_block = 16;
constexpr int most_fma_accumulators = 4 * fma_block;

/// An upper bound on a loader's tables (kernels_cl/portable/convolution/implicit_gemm.cl).
int table_bytes(const TileLayout& tile, int step, bool has_wide_index) {
    const int taps = 2 * std::max(step, 64);
    return has_wide_index ? (tile.m + taps) * 32 + tile.n * 8
                          : tile.m * 16 + taps * 24 + tile.n * 4;
}

bool loads_vectors(const TileLayout::Work& work) {
    return std::min(work.a.width, work.b.width) * work.atom.staged_bytes == 16;
}

bool gathers(const TileLayout::Work& work) {
    return work.a.width == 1 || work.b.width == 1;
}

/// How many stages a group may have, and how much local memory for them.
struct Staging {
    int fewest;
    int most;
    int64_t wanted_bytes;
    int64_t most_bytes;
};

Staging staging_on(const DeviceFacts& device, const TileLayout& tile) {
    // cp.async's stages leave room for a second group, if there are registers for one. CUDA keeps 1
    // KB for each group.
    if (tile.copies_async) {
        const int64_t share = device.large_local_bytes / (tile.fills_unit ? 1 : 2) - 1024;
        return {2, 4, std::max(device.local_bytes, share), device.large_local_bytes};
    }
    // Where waves are 64 wide, a group has only one for each SIMD, and needs other groups that work
    // while it waits. In 64 KB, a third group is worth more than a second stage.
    if (device.wave_width == 64)
        return {1, device.local_bytes > 64 << 10 ? 2 : 1, device.local_bytes / 2,
                device.local_bytes};
    return {1, 2, device.large_local_bytes, device.large_local_bytes};
}

}  // namespace

TileLayout::TileLayout(int rows, int columns, const Work& work, const DeviceFacts& device)
    : m(rows),
      n(columns),
      k(work.atom.k()),
      copies_async(work.atom.is_matrix && has_async_copies(device) && !gathers(work)),
      has_bands_(work.atom.is_matrix),
      output_along_n_(work.gemm.output_access().along_second) {
    if (has_bands_) {
        share_among_waves(work, device);
    } else {
        share_among_threads(work, device);
    }
    fits = fits && threads <= std::min(max_threads, device.max_group_size) && threads >= n;
    fit_local_memory(work, device);
}

void TileLayout::share_among_threads(const Work& work, const DeviceFacts& device) {
    const int wanted = device.has_few_registers || n >= 128 ? max_threads : 128;
    const auto allowed = static_cast<int>(std::bit_floor<unsigned>(device.max_group_size));
    threads = std::max(std::min({wanted, allowed, m * n / fma_block}), 64);
    n_parts = threads == max_threads && n >= 64 ? 16 : 8;
    slab_height = 32;
    const int accumulators = m * n / threads;
    fits = accumulators <= most_fma_accumulators && threads >= m;
    is_cramped = accumulators > work.atom.most_accumulators;
    // Each gathered element takes a register of its own, and so do a long sum's totals.
    if (device.has_few_registers && gathers(work) && work.gemm.shape.k > MAX_CHAIN &&
        std::max(work.a.width, work.b.width) < k)
        k /= 2;
    // NVIDIA's assembler would sometimes give up half of the groups for a few more registers. Where
    // both operands are gathered, forbidding that would make it spill.
    if (device.ptx_architecture != 0 && m * n == 128 * 128 && work.gemm.accumulates_floats() &&
        !work.gemm.has_wide_index && work.a.width * work.b.width > 1)
        resident_groups_ = 2;
}

void TileLayout::share_among_waves(const Work& work, const DeviceFacts& device) {
    // Narrow loads that pass through registers take those that half of the accumulators would. So
    // does rearranging an MN-major operand on RDNA.
    const bool rearranges =
        device.matrix_unit == MatrixUnit::amd_wmma && !(work.a.along_second && work.b.along_second);
    const bool has_room = copies_async || (loads_vectors(work) && !rearranges);
    const int most_accumulators = std::min(work.atom.most_accumulators, has_room ? 128 : 64);
    threads = std::max({4 * device.wave_width, m * n / most_accumulators, copies_async ? 0 : m, n});
    if (device.matrix_unit == MatrixUnit::nvidia_mma) {
        fills_unit = threads == max_threads;
        runs_in_pairs = !fills_unit && !copies_async && m * n / threads == 128;
        // A group that is alone on its unit is slow unless its threads have the most accumulators.
        is_cramped = fills_unit && m * n / threads < most_accumulators;
    } else {
        // An atom that is short of registers has none to rearrange B beside a tall tile's loads.
        is_cramped = work.atom.most_accumulators <= 64 && m > 128 && !work.b.along_second;
    }
    const int waves = threads / device.wave_width;

    // A wave's part is as square as it can be, and otherwise short along the slab, which then stays
    // small.
    const int along = output_along_n_ ? n : m;
    const int across = output_along_n_ ? m : n;
    int parts_along = 1;
    while (along / parts_along > across / (waves / parts_along)) parts_along *= 2;
    n_parts = output_along_n_ ? parts_along : waves / parts_along;
    slab_height = fragment_side * waves / parts_along;
    fits = along / parts_along >= fragment_side && (!gathers(work) || std::max(m, n) <= 128);
    // Each gathered element takes a register of its own.
    if (gathers(work) && device.has_few_registers) k /= 2;
}

void TileLayout::fit_local_memory(const Work& work, const DeviceFacts& device) {
    const Staging staging = staging_on(device, *this);
    const bool is_wide = work.gemm.has_wide_index;
    // cp.async's stages are aligned to 128 bytes, which may cost as many at either end.
    const int alignment_bytes = copies_async ? 256 : 0;
    const auto stage_bytes = [&](int step) {
        return (m + n + (has_bands_ ? 0 : 8)) * step * work.atom.staged_bytes;
    };
    const auto stages_for = [&](int step) {
        return (staging.wanted_bytes - alignment_bytes - table_bytes(*this, step, is_wide)) /
               stage_bytes(step);
    };
    // Steps twice as long have fewer barriers and addresses for their matrix instructions. Only a
    // small tile has the registers for their loads, unless those need none.
    const bool deepens = has_bands_ && loads_vectors(work) && (copies_async || m * n <= 128 * 64) &&
                         work.gemm.shape.k >= 2 * k && !device.has_few_registers &&
                         stages_for(2 * k) >= staging.fewest;
    if (deepens) k *= 2;
    const int most = deepens ? std::min(staging.most, 3) : staging.most;
    stages = static_cast<int>(std::clamp<int64_t>(stages_for(k), staging.fewest, most));

    const int slab = slab_height * ((output_along_n_ ? n : m) + 8) *
                     std::max(work.atom.staged_bytes, size_of(miopenFloat));
    const int bytes = std::max(stages * stage_bytes(k) + table_bytes(*this, k, is_wide),
                               slab + m * (is_wide ? 8 : 4) + n * 12) +
                      alignment_bytes;
    if (bytes > device.local_bytes) large_local_bytes = static_cast<int>(round_up(bytes, 16));
    fits = fits && bytes <= staging.most_bytes;
    is_cramped = is_cramped || (device.wave_width == 64 && bytes > staging.wanted_bytes);
}

void TileLayout::define(Launch& launch) const {
    launch.large_local_bytes = large_local_bytes;
    // An early start deals the groups out unevenly, which the FMA atom's long kernels cannot repay.
    launch.is_dependent_launch = has_bands_;
    if (resident_groups_ != 0) launch.program.define({{"RESIDENT_GROUPS", resident_groups_}});
    launch.program.define({{"THREADS", threads},
                           {"TILE_M", m},
                           {"TILE_N", n},
                           {"TILE_K", k},
                           {has_bands_ ? "N_BANDS" : "N_THREADS", n_parts},
                           {"SLAB_HEIGHT", slab_height},
                           {"STAGE_COUNT", stages},
                           {"COPIES_ASYNC", copies_async},
                           {"HOLDS_BACK_NEXT", 1},
                           {"LARGE_LOCAL_BYTES", large_local_bytes}});
}

}  // namespace tandem::gemm

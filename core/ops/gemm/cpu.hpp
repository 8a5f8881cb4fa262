// Plans for a CPU's mainloop (kernels_cl/cpu/gemm/mainloop.cl), and what its other kernels share.
#pragma once

#include "core/ops/gemm/gemm.hpp"

namespace tandem::gemm::cpu {

/// The accumulators that the inner loop keeps in registers.
struct RegisterTile {
    static constexpr int rows = 6;

    // AVX2, with its 8 floats, has 16 registers. AVX-512 and NEON have 32.
    explicit RegisterTile(const DeviceFacts& device)
        : width(std::clamp(device.vector_width, 4, 16)), vectors(width == 8 ? 2 : 4) {}

    [[nodiscard]] int columns() const { return vectors * width; }

    int width;  ///< Floats in a vector.
    int vectors;
};

/// In one core's multiply-adds: a further launch, and each partial sum of split-K's reduction.
inline constexpr double launch_cost = 500'000;
inline constexpr double partial_sum_cost = 40;

/// What every kernel for a CPU needs.
Refusal refusal(DataType type, const DeviceFacts& device);

/// With the definitions that the atom and the epilogue need.
ProgramSpec program(std::string_view file, DataType type, const EpilogueLayout& epilogue,
                    const DeviceFacts& device);

/// The arguments that such a program's EPILOGUE_PARAMETERS stand for.
void append_epilogue(Launch& launch, const EpilogueLayout& epilogue);

/// Into how many parts to cut `total` things, so that none has more than `most`, and so that with
/// `other_parts` of each the cores get equal shares.
int64_t balanced_parts(int64_t total, int64_t most, int64_t other_parts, const DeviceFacts& device);

/// The most that an item holds, so that what it works on fits a second-level cache of 1 MB.
struct ItemRoom {
    static constexpr int rows = 432;
    static constexpr int columns = 2048;
    static constexpr int copied_floats = 288 * rows;
    static constexpr int packed_floats = 128 * 1024;
    static constexpr int accumulators = 256 * rows;

    static_assert(rows % RegisterTile::rows == 0, "a block's last tile may overhang");
    static_assert(accumulators / 2 / columns >= RegisterTile::rows,
                  "the widest block needs a tile");
};

/// The most of each that an item takes at a time.
struct Blocking {
    int rows;  ///< If it keeps its panels. Otherwise it takes all that it has room for.
    int columns;
    int chunk;
};

std::vector<Blocking> blockings(const DeviceFacts& device);

/// Into how many chunks a loader cuts K, and whether items may share them out as split-K.
struct Chunks {
    int64_t count;
    bool may_split = false;
};

struct Sharing {
    /// How long the slowest core takes, if a loader cuts M into so many blocks of so many rows.
    [[nodiscard]] int64_t cost_in_rows(int64_t count, int64_t rows,
                                       const DeviceFacts& device) const;
    void set_blocks(int64_t count);

    int64_t row_shares;
    int64_t panel_shares;
    int64_t batch;
    int splits;
    int64_t blocks;
    int64_t max_block_rows;
    int64_t chunks;
    bool keeps_panels;
};

/// How to deal a GEMM out to the items, so that a model of the device expects it to end first.
Sharing share_out(const Gemm& gemm, const Blocking& blocking, Chunks chunks,
                  const DeviceFacts& device);

/// Where a launch with so many splits of K stores: with one, as the GEMM's epilogue says, and
/// otherwise into partial sums.
EpilogueLayout epilogue_of_splits(const Gemm& gemm, int splits);

/// Appends such a launch with its epilogue's arguments, and the reduction if it needs one.
void append_splits(Plan& plan, Launch launch, Gemm gemm, int splits, const DeviceFacts& device);

/// An operator's kernels, which hold its loader. The set-up kernel is called `pack_weights`.
struct Loader {
    std::string_view file;
    std::string_view kernel;
    std::vector<Argument> arguments;         ///< Those before the mainloop's.
    std::vector<Argument> set_up_arguments;  ///< The same, with nothing that depends on A.
    std::vector<ProgramSpec::Definition> definitions;
    std::array<int, 3>
        b_batch;  ///< B's own lengths along the batch's axes, which are 1 where it broadcasts.
    std::array<Slot, 2> slots{slot::a, slot::b};
};

void append(Plan& plan, const Gemm& gemm, const Loader& loader, const Sharing& sharing,
            const DeviceFacts& device);

}  // namespace tandem::gemm::cpu

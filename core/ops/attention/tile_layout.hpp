// How a group of threads works through one pass of an attention
// (kernels_cl/portable/attention/tiles.cl), within its device's registers and local memory.
#pragma once

#include "core/ops/attention/launch.hpp"
#include "core/ops/gemm/atoms.hpp"

namespace tandem::attention {

/// The search space of one kernel. On plain multiply-adds, 64 threads count as a wave.
struct TileShape {
    int waves;
    int wave_rows;  ///< Resident rows of each wave.
    int step;       ///< Streamed tokens.
    int slices;     ///< Of the results' columns. Each slice computes the scores again.
};

/// What a layout depends on, besides its shape and its pass.
struct TileWork {
    [[nodiscard]] bool copies_async() const {
        return has_vectors && gemm::has_async_copies(device);
    }

    const Problem& problem;
    const gemm::Atom& atom;
    const DeviceFacts& device;
    bool has_vectors;  ///< Every tensor's rows are made of aligned vectors of 16 bytes.
};

class TileLayout {
public:
    TileLayout(const TileShape& of_tile, Pass pass, const TileWork& work);

    /// The shapes that fit the device, the likeliest to be fastest first.
    static std::vector<TileShape> best_shapes(Pass pass, const TileWork& work);

    [[nodiscard]] int rows() const { return shape_.waves * shape_.wave_rows; }
    [[nodiscard]] int threads() const { return shape_.waves * lanes_; }
    [[nodiscard]] int64_t tiles() const;
    [[nodiscard]] int64_t groups_for_each_head() const { return tiles() * shape_.slices; }

    /// How many splits of the keys fill the device, while each still has a few steps.
    [[nodiscard]] int best_splits() const;

    /// Gives the kernel's program its definitions, and its launch any large local storage.
    void define(Launch& launch) const;

private:
    [[nodiscard]] bool fits() const;
    [[nodiscard]] int registers(bool holds_rows) const;
    [[nodiscard]] int local_bytes() const;
    [[nodiscard]] int resident_groups() const;
    [[nodiscard]] double estimated_time() const;

    TileShape shape_;
    Pass pass_;
    const TileWork& work_;
    int lanes_;
    int element_bytes_;
    int head_size_;  ///< With its padding.
    int pitch_;
    bool holds_rows_ = false;
};

}  // namespace tandem::attention

// The host's side of the GEMM layer, under everything that multiplies. An operator lowers its
// problem to a Gemm and a loader, and one of the mainloops makes the launches: tiles.hpp on any
// GPU, hopper.hpp, or cpu.hpp.
#pragma once

#include "core/ops/gemm/epilogue.hpp"
#include "core/solver/solver.hpp"

namespace tandem::kernel {
#include "kernels_cl/common/gemm.h"
}

namespace tandem::gemm {

using kernel::IndexShape;
using SpatialLengths = std::array<int64_t, SPATIAL_AXES>;

IndexShape index_shape(int64_t outer, const SpatialLengths& spatial, bool outer_is_fast = false);

/// How a kernel reads or writes one of the three matrices.
struct MatrixAccess {
    bool along_second;  ///< Neighbours in memory run along K; in the output, along N.
    int width;          ///< How many of them one aligned access takes.
};

/// How one index of a matrix moves through memory: its coordinates, fastest first.
struct Mode {
    int64_t length;
    int64_t stride;
    bool has_gaps = false;  ///< Some of its elements are not in memory.
};
using Modes = std::vector<Mode>;

/// Orders an IndexShape's modes.
Modes modes_of(const IndexShape& shape, Mode outer, const std::array<Mode, SPATIAL_AXES>& spatial);

/// The width is 1, or else `vector`. `others` has the bits of every other offset and stride.
MatrixAccess access_of(Modes first, Modes second, int64_t others, int vector);

/// The most splits whose partial sums fit in the handle's scratch.
int max_splits(int64_t results);

/// For a kernel that adds to one accumulator at most so many times (common/promotion.cl).
inline ProgramSpec::Definition promotion_for(int64_t additions) {
    return {"PROMOTES", additions > MAX_CHAIN};
}

/// The best few by their estimates, which leaves the tuner room to correct those.
template <class Config>
std::vector<Config> likeliest(std::vector<std::pair<double, Config>> estimates) {
    constexpr std::size_t most = 12;
    std::ranges::stable_sort(estimates, {}, &std::pair<double, Config>::first);
    std::vector<Config> configs;
    for (const auto& [cycles, config] : estimates) {
        if (configs.size() < most) configs.push_back(config);
    }
    return configs;
}

/// Sets aside room for a rearranged operand: in `packed_slot` if a set-up launch is to fill it.
BufferArgument reserve_packed(Plan& plan, int64_t bytes, bool is_set_up);

struct Gemm {
    Gemm(int batch, const IndexShape& rows, int n, int k, DataType of_operands,
         const EpilogueLayout& layout);

    [[nodiscard]] int m() const { return shape.rows.count; }
    [[nodiscard]] int64_t results() const { return int64_t{shape.batch} * m() * shape.n; }
    [[nodiscard]] DataType output_type() const {
        return static_cast<DataType>(epilogue.output_type);
    }
    [[nodiscard]] bool accumulates_floats() const { return widens_to_float(type); }

    /// Splits K into at most `splits` equal parts, each a multiple of `step`.
    void split_k(int splits, int step);

    /// For the general epilogue and split-K, and for the folded epilogue, which has wider vectors.
    [[nodiscard]] MatrixAccess output_access() const;
    [[nodiscard]] MatrixAccess folded_output_access() const;

    /// Where one split's partial sums lie, as a view of the output.
    [[nodiscard]] View partials_view(bool along_n) const;

    /// With the definitions that kernels_cl/portable/gemm/store.cl needs.
    [[nodiscard]] ProgramSpec program(std::string_view file, MatrixAccess output) const;

    /// Makes room for split-K's partial sums at the start of the temporary memory, and appends the
    /// launch that adds them up. A plan with other temporary memory must reserve that room first.
    Launch& append_reduction(Plan& plan, MatrixAccess output, const DeviceFacts& device) const;

    kernel::GemmShape shape;
    DataType type;  ///< Of A and B.
    EpilogueLayout epilogue;
    bool folds = false;          ///< See Epilogue::folds.
    bool stores_vectors = true;  ///< Where the output's strides allow. Its buffer must be aligned.
    bool allows_tf32 = false;
    bool has_wide_index = false;
    bool has_integer_epilogue = false;
    bool has_packed_b = false;  ///< B is the caller's packed weights, which never change.
};

}  // namespace tandem::gemm

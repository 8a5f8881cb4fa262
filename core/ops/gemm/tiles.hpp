// Plans for the mainloop that any GPU has (kernels_cl/portable/gemm/mainloop.cl).
#pragma once

#include "core/ops/gemm/gemm.hpp"

namespace tandem::gemm {

struct TileConfig {
    int m;
    int n;
    int splits;
};

/// An operator's kernel, which holds its loader.
struct TileLoader {
    static constexpr int vector_bytes = 16;

    std::string_view file;
    std::string_view kernel;
    std::vector<Argument> arguments;  ///< Those before the mainloop's.
    MatrixAccess a;
    MatrixAccess b;
    std::array<Slot, 2> slots{slot::a, slot::b};
};

struct Atom {
    /// Plain multiply-adds, and the device's matrix instructions.
    static Atom fma(DataType type, const DeviceFacts& device);
    static Atom matrix(DataType type, const DeviceFacts& device);

    [[nodiscard]] Refusal refusal(const Gemm& gemm, const DeviceFacts& device) const;
    [[nodiscard]] std::vector<TileConfig> configs(const Gemm& gemm,
                                                  const DeviceFacts& device) const;
    void append(Plan& plan, Gemm gemm, TileLoader loader, const TileConfig& tile,
                const DeviceFacts& device) const;

    Refusal needs;
    std::string_view file;
    int k;                          ///< Of one step.
    int additions;                  ///< To each accumulator, in one step.
    int staged_bytes;               ///< The size of an element in local memory.
    double load_cost;               ///< The time to load an element, in multiply-adds.
    int narrow_tile_threads = 256;  ///< For tiles of fewer than 128 columns.
};

}  // namespace tandem::gemm

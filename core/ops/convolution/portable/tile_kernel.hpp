// Plans for kernels_cl/portable/convolution/tile_kernel.cl. The solvers built on it differ only in
// the multiply.
#pragma once

#include "core/ops/convolution/problem.hpp"
#include "core/solver/solver.hpp"

namespace tandem::convolution {

struct TileKernel {
    struct Config {
        int rows;
        int filters;
        int splits;
    };

    std::string_view file;
    int depth;                      ///< Of one step.
    int additions;                  ///< To each accumulator, in one step.
    int staged_bytes;               ///< The size of an element in local memory.
    double load_cost;               ///< The time to load an element, in multiply-adds.
    int narrow_tile_threads = 256;  ///< For tiles of fewer than 128 filters.

    /// What the loaders and the store need.
    [[nodiscard]] static Refusal refusal(const Problem& problem, const DeviceFacts& device);
    [[nodiscard]] std::vector<Config> configs(const Problem& problem,
                                              const DeviceFacts& device) const;
    [[nodiscard]] Plan plan(const Problem& problem, const DeviceFacts& device,
                            const Config& config) const;
};

}  // namespace tandem::convolution

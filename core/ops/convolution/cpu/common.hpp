// What the solvers for CPUs share: the host's side of the common files in kernels_cl/cpu.
#pragma once

#include "core/ops/convolution/phases.hpp"
#include "core/solver/solver.hpp"

namespace tandem::convolution::cpu {

/// The sums that the inner loop keeps in registers.
struct RegisterTile {
    static constexpr int rows = 6;

    explicit RegisterTile(const DeviceFacts& device);

    [[nodiscard]] int columns() const { return vectors * width; }

    int width;  ///< Floats in a vector.
    int vectors;
};

/// What every one of these solvers needs.
Refusal refusal(const Problem& problem, const DeviceFacts& device);

/// A program with the definitions that the common files need, and then `own`.
ProgramSpec program(std::string_view file, const Problem& problem, const RegisterTile& tile,
                    std::initializer_list<ProgramSpec::Definition> own);

/// Whether kernels_cl/cpu/vector_epilogue.cl can apply the problem's epilogue.
bool has_vector_epilogue(const Problem& problem);
inline constexpr Refusal vector_epilogue_needs =
    "a bias and a batch norm for each filter, and an activation made of straight lines";

/// Into how many parts to cut `total` things, so that none has more than `most`, and so that with
/// `other_parts` of each the cores get equal shares.
int64_t balanced_parts(int64_t total, int64_t most, int64_t other_parts, const DeviceFacts& device);

}  // namespace tandem::convolution::cpu

// What the solvers share whose kernels store through kernels_cl/portable/gemm/register_store.cl:
// the 1x1, direct, Winograd, depthwise and few-channel convolutions, and ConvHopperPlanes.
#pragma once

#include "core/ops/convolution/gemm.hpp"
#include "core/ops/convolution/phases.hpp"

namespace tandem::convolution::register_store {

/// How many neighbours an aligned access takes.
inline constexpr int width = 4;

/// What every one of these solvers needs.
Refusal refusal(const Problem& problem, const DeviceFacts& device);

/// Whether the device has matrix instructions for this type, which plain arithmetic cannot match.
bool has_matrix_rival(const Problem& problem, const DeviceFacts& device);

/// A program with the definitions that the store needs, and then `own`. Those that are not given
/// EPILOGUE_STEPS there serve several epilogues.
ProgramSpec program(std::string_view file, const Problem& problem, const DeviceFacts& device,
                    MatrixAccess output, std::initializer_list<ProgramSpec::Definition> own = {});

}  // namespace tandem::convolution::register_store

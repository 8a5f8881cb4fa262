// The im2col loader of the mainloop for any GPU (kernels_cl/portable/convolution/implicit_gemm.cl).
#pragma once

#include "core/ops/convolution/gemm.hpp"
#include "core/ops/gemm/tiles.hpp"

namespace tandem::convolution {

using AtomFor = gemm::TiledGemm::AtomFor;

gemm::TileLoader loader_of(const Correlation& phase, AtomFor atom_for, const DeviceFacts& device);

/// Whether a matrix atom would load either operand an element at a time.
bool gathers(const Problem& problem, const DeviceFacts& device);

/// Whether a data gradient has several phases, which one launch can compute. That needs a GPU, and
/// along each axis a stride and a dilation with no common factor.
bool has_joint_phases(const Problem& problem, const DeviceFacts& device);

/// That launch.
gemm::TiledGemm joint_phases(const Problem& problem, AtomFor atom_for, const DeviceFacts& device);

}  // namespace tandem::convolution

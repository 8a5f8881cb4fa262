// The ways in which a tile of ConvHopper reaches the output. Each is a kernel file of its own.
#pragma once

#include "core/ops/convolution/nvidia/hopper/operands.hpp"

namespace tandem::convolution::hopper {

enum class Store { tma, nchw, scattered, direct };

std::string_view file_of(Store store);

/// The quickest that takes any box.
Store usual_store(const Operands& operands);

/// Whether the epilogue reads a residual or the old output.
bool has_addend(const Correlation& shape);

/// Whether the nchw store would do better, for boxes that lie in runs.
bool could_store_runs(const Operands& operands);

/// Whether each image and filter of a box is one aligned run of the output.
bool lies_in_runs(const Correlation& shape, const Box& box);

/// Whether a thread's two neighbouring columns are always an aligned pair where they are put.
bool stores_pairs(Store store, const Correlation& shape, const Box& box);

int staging_bytes(Store store, const Correlation& shape, const Box& box, int columns);

/// Appends what the store's STORE_PARAMETERS stands for.
void append_store_arguments(Launch& launch, Plan& plan, Store store, const Operands& operands,
                            const Box& box);

}  // namespace tandem::convolution::hopper

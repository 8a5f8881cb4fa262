// The ways in which a tile of ConvHopper reaches the output
// (kernels_cl/nvidia/hopper/convolution/nhwc/store.cl).
#pragma once

#include "core/ops/convolution/nvidia/hopper/operands.hpp"

namespace tandem::convolution::hopper {

enum class Store { tma, nchw, tma_nchw, scattered, direct };

std::string_view file_of(Store store);

/// The fastest store that takes any box.
Store usual_store(const Operands& operands);

/// The stores for NCHW that the output allows in its place, each for the boxes that it `takes`.
std::vector<Store> nchw_stores(const Operands& operands);
bool takes(Store store, const Correlation& shape, const Box& box);

/// Whether TMA can move a box of a tensor in NCHW: as one copy whose rows are lines, or as a copy
/// for each line of one row.
bool has_whole_lines(const Box& box);
/// What one of those copies moves.
Box first_lines(Box box);

/// Whether a thread's two neighbouring accumulators always go to an aligned pair of elements.
bool stores_pairs(Store store, const Correlation& shape, const Box& box);

int staging_bytes(Store store, const Correlation& shape, const Box& box, int tile_n);

/// For one tile, during which the tensor cores wait.
double storing_cycles(Store store, const Correlation& shape, const Box& box, int tile_n);

/// Appends what the store's STORE_PARAMETERS stands for.
void append_store_arguments(Launch& launch, Plan& plan, Store store, const Operands& operands,
                            const Box& box);

}  // namespace tandem::convolution::hopper

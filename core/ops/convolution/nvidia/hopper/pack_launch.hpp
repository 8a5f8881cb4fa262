// The launch that packs a tensor for the copy engine (kernels_cl/nvidia/hopper/pack.cl).
#pragma once

#include "core/ops/convolution/nvidia/hopper/mapped_tensor.hpp"

namespace tandem::convolution::hopper {

int64_t packed_points(const MappedTensor& tensor);

/// Returns the copy's offset in the temporary memory.
int64_t append_pack(Plan& plan, const MappedTensor& tensor);

}  // namespace tandem::convolution::hopper

// Whether tensors share memory. The answer is exact, so views that interleave are told apart from
// views that collide.
#pragma once

#include "core/tensor/tensor.hpp"

namespace tandem {

/// Whether a byte belongs to an element of each, when `second` starts `distance` bytes after
/// `first`. The distance may be negative.
bool overlap(const Tensor& first, const Tensor& second, int64_t distance);

/// Whether two elements of the tensor lie in the same place.
bool overlaps_itself(const Tensor& tensor);

}  // namespace tandem

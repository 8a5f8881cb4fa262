// A pointwise correlation in NCHW is a GEMM for each image, whose rows are the filters and whose
// columns are the positions. On a CPU that form stores its outputs with no transposition, and
// wastes no lanes on few filters, which both count where K is short.
#pragma once

#include "core/ops/convolution/correlation.hpp"

namespace tandem::convolution {

/// That form of `shape`, in which the input and the weights have changed places. Nothing, where the
/// form does not exist or is expected to be the slower.
std::optional<Correlation> with_positions_as_filters(const Correlation& shape,
                                                     const DeviceFacts& device);

}  // namespace tandem::convolution

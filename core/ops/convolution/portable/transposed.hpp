// Running a solver on copies of the tensors in the layout that it wants.
#pragma once

#include "core/ops/convolution/gemm.hpp"

namespace tandem::convolution {

/// Packed, as NCHW or as NHWC.
Tensor channels_first(const Tensor& tensor);
Tensor channels_last(Tensor tensor);

/// Nests `inner`, a plan for `copied`, between the copies to and from the tensors that lie
/// otherwise in `problem`. If the output is one of them, the epilogue must have no addend.
Plan with_copies(Plan inner, const Problem& problem, const Problem& copied,
                 const DeviceFacts& device);

}  // namespace tandem::convolution

// Matrix products inside a plan. A product is a 1x1 convolution, whose images are the rows, so it
// runs on whichever of the convolution's kernels suits the device.
#pragma once

#include "core/ops/common/variants.hpp"
#include "core/ops/convolution/problem.hpp"

namespace tandem::rnn {

/// Row-major, some elements into a buffer.
struct Matrix {
    Slot slot;
    int64_t origin;
    int64_t rows;
    int64_t columns;
    int64_t row_stride = columns;

    [[nodiscard]] streaming::Located located(DataType type) const;
};

/// With y = x * transpose(w), forward gives y, backward data x = y * w, and backward weights
/// w = transpose(y) * x. The general variant assumes no alignment.
void append_product(Plan& plan, convolution::Direction direction,
                    const convolution::ForwardNames<Matrix>& matrices, DataType type,
                    const DeviceFacts& device, streaming::Variant variant);

}  // namespace tandem::rnn

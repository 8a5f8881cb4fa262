// A pooling's window and the form of its indices, as the caller set them.
#pragma once

#include <miopen/pooling.h>

#include "core/tensor/tensor.hpp"

namespace tandem::pooling {

struct Descriptor {
    /// Validates the window, and leaves the indices at their defaults.
    static Descriptor make(miopenPoolingMode_t mode, const Extents& window, const Extents& pads,
                           const Extents& strides);

    /// The number of spatial axes; 0 until the descriptor is set.
    [[nodiscard]] int rank() const { return window.size(); }

    /// The size of one stored index; 0 for the averages, which need none.
    [[nodiscard]] int index_bytes() const {
        return mode == miopenPoolingMax ? 1 << static_cast<int>(index_type) : 0;
    }

    /// Rounded down, though a call may have any others. Fails unless x has the window's rank.
    [[nodiscard]] Extents output_lengths(const Tensor& x) const;

    miopenPoolingMode_t mode = miopenPoolingMax;
    Extents window;
    Extents pads;
    Extents strides;
    miopenIndexType_t index_type = miopenIndexUint8;
    miopenPoolingWorkspaceIndexMode_t index_mode = miopenPoolingWorkspaceIndexMask;
};

}  // namespace tandem::pooling

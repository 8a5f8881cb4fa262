#include "core/ops/pooling/descriptor.hpp"

namespace tandem::pooling {

Descriptor Descriptor::make(miopenPoolingMode_t mode, const Extents& window, const Extents& pads,
                            const Extents& strides) {
    require(mode >= miopenPoolingMax && mode <= miopenPoolingAverageInclusive,
            "{} is not a pooling mode", static_cast<int>(mode));
    require(window.all_at_least(1), "the window {} must be positive", window);
    require(pads.all_at_least(0), "the pads {} must not be negative", pads);
    require(strides.all_at_least(1), "the strides {} must be positive", strides);
    return {.mode = mode,
            .window = window,
            .pads = pads,
            .strides = strides,
            .index_mode = window.size() == 2 ? miopenPoolingWorkspaceIndexMask
                                             : miopenPoolingWorkspaceIndexImage};
}

Extents Descriptor::output_lengths(const Tensor& x) const {
    require(x.rank() == rank() + 2, "a window of {} axes needs a tensor of rank {}, and not {}",
            rank(), rank() + 2, x.rank());
    Extents lengths{x.lengths[0], x.lengths[1]};
    for (int axis = 0; axis < rank(); ++axis) {
        const int64_t slack = x.lengths[axis + 2] + 2 * pads[axis] - window[axis];
        lengths.push_back(std::max<int64_t>(slack, 0) / strides[axis] + 1);
    }
    return lengths;
}

}  // namespace tandem::pooling

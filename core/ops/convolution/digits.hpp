// Prepares what split_digits() takes in a kernel (kernels_cl/common/digits.cl).
#pragma once

#include "core/ops/convolution/gemm.hpp"

namespace tandem::convolution {

using BoxLengths = std::array<int64_t, SPATIAL_AXES>;

/// Numbers the pairs of a plane and a place in a box of these lengths.
inline kernel::Digits make_digits(int64_t planes, const BoxLengths& lengths,
                                  bool planes_are_fast = false) {
    kernel::Digits digits{.count = static_cast<int>(planes * lengths[0] * lengths[1] * lengths[2]),
                          .fast_planes = kernel::make_divisor(planes_are_fast ? planes : 1)};
    for (int axis = 0; axis < SPATIAL_AXES; ++axis) {
        digits.spatial[axis] = kernel::make_divisor(std::max<int64_t>(lengths[axis], 1));
    }
    return digits;
}

/// One of the lengths that each axis has, such as that of the output.
inline BoxLengths lengths_of(const Correlation& shape, int Axis::* length) {
    return {shape.axes[0].*length, shape.axes[1].*length, shape.axes[2].*length};
}

/// The images, and blocks of so many rows and columns of their outputs.
inline kernel::Digits output_blocks(const Correlation& shape, int height, int width) {
    const auto& [layers, rows, columns] = shape.axes;
    return make_digits(shape.images, {layers.output, divide_up(rows.output, height),
                                      divide_up(columns.output, width)});
}

}  // namespace tandem::convolution

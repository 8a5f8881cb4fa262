/** @file
 * The operators of tandem/tensor_functions.h. Each `result` gives a type and lengths. */
#pragma once

#include <tandem/tensor_functions.h>

#include "reference/expected.hpp"

namespace tandem::reference {

Expected cast(const HostTensor& x, const Description& result);

Expected unary(tandemUnaryOp_t operation, const HostTensor& x, const Description& result);

Expected binary(tandemBinaryOp_t operation, const HostTensor& a, const HostTensor& b,
                const Description& result);

Expected where(const HostTensor& condition, const HostTensor& a, const HostTensor& b,
               const Description& result);

Lengths gathered_lengths(const Lengths& x, const Lengths& indices, std::size_t axis);

Expected gather(const HostTensor& x, const HostTensor& indices, std::size_t axis);

struct Padding {
    tandemPadMode_t mode = tandemPadConstant;
    Lengths before;
    double value = 0;
};

Expected pad(const Padding& padding, const HostTensor& x, const Lengths& lengths);

struct Resizing {
    tandemResizeMode_t mode = tandemResizeLinear;
    tandemResizeCoordinates_t coordinates = tandemResizeHalfPixel;
    std::vector<float> scales; /**< Empty for the ratios of the lengths. */
};

Expected resize(const Resizing& resizing, const HostTensor& x, const Lengths& lengths);

}  // namespace tandem::reference

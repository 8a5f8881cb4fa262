/** @file
 * Pooling over any number of spatial axes, and its gradient. */
#pragma once

#include <miopen/pooling.h>

#include "reference/expected.hpp"

namespace tandem::reference {

struct Pooling {
    miopenPoolingMode_t mode = miopenPoolingMax;
    Lengths window;
    Lengths pads;
    Lengths strides;
};

struct Pooled {
    Expected y;
    /** Where each maximum lay, counted in row-major order; -1 for a window of padding alone. */
    Lengths in_window;
    Lengths in_image;
};

Lengths pooled_lengths(const Pooling& pooling, const Lengths& x);

Pooled pool_forward(const Pooling& pooling, const HostTensor& x);

/** Into a y of any spatial lengths. Each window is clipped to x. */
Pooled pool_forward(const Pooling& pooling, const HostTensor& x, const Lengths& y_lengths);

Expected pool_backward(const Pooling& pooling, const HostTensor& x, const HostTensor& dy);

}  // namespace tandem::reference

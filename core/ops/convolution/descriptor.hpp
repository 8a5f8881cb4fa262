// A convolution's geometry and options as the caller set them, and the output that they imply.
#pragma once

#include <miopen/convolution_descriptor.h>

#include "core/tensor/descriptor.hpp"

namespace tandem::convolution {

/// One number for each spatial axis, outermost first.
struct Window {
    Extents pads{0, 0};
    Extents strides{1, 1};
    Extents dilations{1, 1};

    [[nodiscard]] int rank() const { return pads.size(); }
    bool operator==(const Window&) const = default;
};

struct Descriptor {
    static constexpr int max_spatial_rank = 3;

    /// Validates the window, and leaves every option at its default.
    static Descriptor make(miopenConvolutionMode_t mode, const Window& window);

    /// Both validate.
    void set_output_pads(const Extents& pads);
    void set_groups(int count);

    Window window;
    bool transposed = false;
    Extents output_pads{0, 0};
    int groups = 1;

    int fp16_alternative = -1;
    int deterministic = 0;
    int fp8_rounding = miopenF8RoundingModeStochastic;
    int math_type = miopenMathPedantic;
    miopenConvolutionFindMode_t find_mode = miopenConvolutionFindModeDefault;

    bool operator==(const Descriptor&) const = default;
};

/// Fails unless x and w agree with each other and with the descriptor.
Extents output_lengths(const Descriptor& descriptor, const Tensor& x, const Tensor& w);

/// The forward output: packed, in the input's own layout.
TensorDescriptor derive_output(const Descriptor& descriptor, const TensorDescriptor& x,
                               const TensorDescriptor& w);

}  // namespace tandem::convolution

#include "core/ops/convolution/descriptor.hpp"

#include "core/runtime/environment.hpp"
#include "core/solver/tuning/policy.hpp"
#include "core/tensor/layout.hpp"

namespace tandem::convolution {
namespace {

/// Kernels hold lengths and coordinates in an int. Element counts and strides may be far larger.
constexpr int64_t max_length = (int64_t{1} << 31) - 1;

int64_t output_channels(const Descriptor& descriptor, const Tensor& x, const Tensor& w) {
    const int groups = descriptor.groups;
    require(w.lengths[0] % groups == 0, "the first length of w ({}) does not divide into {} groups",
            w.lengths, groups);
    const int64_t expected = descriptor.transposed ? w.lengths[0] : w.lengths[1] * groups;
    require(x.lengths[1] == expected, "x ({}) has {} channels, but w ({}) in {} group(s) takes {}",
            x.lengths, x.lengths[1], w.lengths, groups, expected);
    return descriptor.transposed ? w.lengths[1] * groups : w.lengths[0];
}

int64_t output_length(const Descriptor& descriptor, int axis, int64_t input, int64_t taps) {
    const int64_t pad = descriptor.window.pads[axis];
    const int64_t stride = descriptor.window.strides[axis];
    const int64_t reach = descriptor.window.dilations[axis] * (taps - 1) + 1;
    const int64_t padded = (descriptor.transposed ? stride * input : input) + 2 * pad;
    if (padded + reach > max_length) {
        fail(miopenStatusNotImplemented, "spatial axis {} spans more than 2^31 positions", axis);
    }
    if (!descriptor.transposed) return (padded - reach) / stride + 1;

    const int64_t extra = descriptor.output_pads[axis];
    require(extra < stride, "the output padding {} must be less than the stride {}", extra, stride);
    return stride * (input - 1) + reach - 2 * pad + extra;
}

}  // namespace

Descriptor Descriptor::make(miopenConvolutionMode_t mode, const Window& window) {
    const auto mode_value = static_cast<int>(mode);
    require(mode_value >= miopenConvolution && mode_value <= miopenDepthwise,
            "{} is not a convolution mode", mode_value);
    require(window.rank() >= 1 && window.rank() <= max_spatial_rank &&
                window.strides.size() == window.rank() && window.dilations.size() == window.rank(),
            "the pads, strides and dilations must each have the same 1 to {} axes",
            max_spatial_rank);
    require(window.pads.all_at_least(0), "the pads {} must not be negative", window.pads);
    require(window.strides.all_at_least(1), "the strides {} must be at least 1", window.strides);
    require(window.dilations.all_at_least(1), "the dilations {} must be at least 1",
            window.dilations);
    static const bool prefers_tf32 = environment::flag("MIOPEN_TF32_OVERRIDE") == true;
    return {.window = window,
            .transposed = mode == miopenTranspose,
            .output_pads = Extents::filled(window.rank(), 0),
            .math_type = prefers_tf32 ? miopenMathDefault : miopenMathPedantic,
            .find_mode = default_find_mode()};
}

void Descriptor::set_output_pads(const Extents& pads) {
    require(pads.size() == window.rank(), "convDesc has {} spatial axes, but {} pads are given",
            window.rank(), pads.size());
    require(pads.all_at_least(0), "the output pads {} must not be negative", pads);
    output_pads = pads;
}

void Descriptor::set_groups(int count) {
    require(count >= 1, "groupCount is {}, but must be at least 1", count);
    groups = count;
}

Extents output_lengths(const Descriptor& descriptor, const Tensor& x, const Tensor& w) {
    const int rank = descriptor.window.rank() + 2;
    require(x.rank() == rank && w.rank() == rank,
            "x ({}) and w ({}) must have {} axes, for a convolution of {} spatial axes", x.lengths,
            w.lengths, rank, rank - 2);
    require(x.type == w.type, "x is {}, but w is {}", name_of(x.type), name_of(w.type));
    if (std::max(std::ranges::max(x.lengths), std::ranges::max(w.lengths)) > max_length) {
        fail(miopenStatusNotImplemented, "an axis of x ({}) or w ({}) is longer than 2^31",
             x.lengths, w.lengths);
    }

    Extents lengths{x.lengths[0], output_channels(descriptor, x, w)};
    for (int axis = 2; axis < rank; ++axis) {
        const int64_t length =
            output_length(descriptor, axis - 2, x.lengths[axis], w.lengths[axis]);
        lengths.push_back(std::max<int64_t>(length, 1));
    }
    return lengths;
}

TensorDescriptor derive_output(const Descriptor& descriptor, const TensorDescriptor& x,
                               const TensorDescriptor& w) {
    const Extents lengths = output_lengths(descriptor, x.tensor(), w.tensor());
    const std::optional<Layout> layout = own_layout(x);
    if (!layout && x.rank() > 3) {
        fail(miopenStatusInvalidValue, "no output can be derived for x in the layout {}",
             own_letters(x));
    }
    return {x.type() == miopenInt8 ? miopenFloat : x.type(), lengths, layout};
}

}  // namespace tandem::convolution

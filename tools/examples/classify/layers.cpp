#include "examples/classify/layers.hpp"

namespace tandem::classify {
namespace {

Convolution convolution_of(const Filters& filters) {
    const int pad = static_cast<int>(filters.weights.lengths().back() / 2);
    return Convolution({.pads = {pad, pad}, .strides = {filters.stride, filters.stride}});
}

reference::Description channels_last(const Tensor& tensor) {
    return reference::packed(tensor.type(), {tensor.lengths().begin(), tensor.lengths().end()},
                             miopenTensorNHWC);
}

}  // namespace

HostTensor download(const Tensor& tensor) {
    return from_bytes(channels_last(tensor), tensor.buffer().read());
}

Tensor Layers::allocate(const Lengths& lengths) const {
    return {handle_, type_, lengths, miopenTensorNHWC};
}

Tensor Layers::upload(HostTensor values) const {
    Tensor tensor = allocate(reference::to_ints(values.lengths()));
    values.description = channels_last(tensor);
    tensor.buffer().write(to_bytes(values));
    return tensor;
}

Tensor Layers::convolution(const Tensor& x, const Filters& filters) const {
    const Convolution convolution = convolution_of(filters);
    const Tensor w = upload(filters.weights);
    Tensor y = allocate(convolution.output_lengths(x, w));
    convolution.forward(x, w, y);
    return y;
}

Tensor Layers::fused_convolution(const Tensor& x, const Filters& filters,
                                 const Epilogue& epilogue) const {
    const Convolution convolution = convolution_of(filters);
    const Tensor w = upload(filters.weights);
    Tensor y = allocate(convolution.output_lengths(x, w));
    convolution.forward(x, w, upload(filters.bias),
                        epilogue.relu ? miopenActivationRELU : miopenActivationPASTHRU, y,
                        epilogue.residual);
    return y;
}

Tensor Layers::batch_norm(const Tensor& x, const reference::BatchNormEstimates& estimates) const {
    // The parameters are floats whatever the data's type.
    const Layers floats(handle_, miopenFloat);
    const Tensor scale = floats.upload(estimates.scale);
    const Tensor bias = floats.upload(estimates.bias);
    const Tensor mean = floats.upload(estimates.mean);
    const Tensor variance = floats.upload(estimates.variance);
    Tensor y = allocate(x.lengths());
    const BatchNorm norm{.weight = scale,
                         .bias = bias,
                         .running_mean = mean,
                         .running_variance = variance,
                         .epsilon = estimates.epsilon};
    norm.inference(x, y);
    return y;
}

Tensor Layers::relu(const Tensor& x) const {
    Tensor y = allocate(x.lengths());
    Activation(miopenActivationRELU).forward(x, y);
    return y;
}

Tensor Layers::pooling(const Tensor& x, miopenPoolingMode_t mode, int window, int pad,
                       int stride) const {
    const Pooling pooling(mode, {window, window}, {pad, pad}, {stride, stride});
    Tensor y = allocate(pooling.output_lengths(x));
    pooling.forward(x, y);
    return y;
}

Tensor Layers::softmax(const Tensor& x) const {
    Tensor y = allocate(x.lengths());
    Softmax{.axis = 1}.forward(x, y);
    return y;
}

}  // namespace tandem::classify

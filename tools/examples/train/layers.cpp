#include "examples/train/layers.hpp"

#include <algorithm>
#include <cmath>

namespace tandem::train {
namespace {

constexpr float one = 1;
constexpr float zero = 0;
constexpr double epsilon = 1e-5;

std::vector<int> convolved(const std::vector<int>& x, ConvolutionLayer::Shape shape) {
    const int growth = 2 * shape.pad - shape.window + 1;
    return {x[0], shape.filters, x[2] + growth, x[3] + growth};
}

std::vector<int> halved(const std::vector<int>& x) {
    return {x[0], x[1], x[2] / 2, x[3] / 2};
}

}  // namespace

Tensor zeros(miopenHandle_t handle, const std::vector<int>& lengths) {
    Tensor tensor(handle, miopenFloat, lengths, miopenTensorNHWC);
    check(miopenSetTensor(handle, tensor, tensor.data(), &zero));
    return tensor;
}

void blend(float a, const Tensor& x, float b, const Tensor& y) {
    check(miopenTransformTensor(x.buffer().handle(), &a, x, x.data(), &b, y, y.data()));
}

ConvolutionLayer::ConvolutionLayer(const Variable& input, Shape shape, std::mt19937& random)
    : Layer(input, convolved(input.value.lengths(), shape)),
      convolution_({.pads = {shape.pad, shape.pad}}),
      w_(handle_, {shape.filters, input.value.lengths()[1], shape.window, shape.window}) {
    // With this spread, outputs start about as large as inputs.
    const int terms = input.value.lengths()[1] * shape.window * shape.window;
    std::normal_distribution<float> draw(0, 1 / std::sqrt(static_cast<float>(terms)));
    std::vector<float> weights(w_.value.size());
    std::ranges::generate(weights, [&] { return draw(random); });
    w_.value.write(weights);
}

void ConvolutionLayer::forward(Phase /*phase*/) const {
    convolution_.forward(x_.value, w_.value, y_.value);
}

void ConvolutionLayer::backward() const {
    convolution_.backward_data(y_.gradient, w_.value, x_.gradient);
}

void ConvolutionLayer::backward_parameters() const {
    convolution_.backward_weights(y_.gradient, x_.value, w_.gradient);
}

BatchNormRelu::BatchNormRelu(const Variable& input) : Layer(input, input.value.lengths()) {
    for (const Tensor* tensor : {&scale_.value, &variance_}) {
        check(miopenSetTensor(handle_, *tensor, tensor->data(), &one));
    }
}

void BatchNormRelu::forward(Phase phase) const {
    constexpr double share_of_this_batch = 0.1;
    float alpha = 1;
    float beta = 0;
    const Tensor& x = x_.value;
    const Tensor& y = y_.value;
    if (phase == Phase::training) {
        check(miopenBatchNormForwardTrainingActivation(
            handle_, miopenBNSpatial, &alpha, &beta, x, x.data(), y, y.data(), scale_.value,
            bias_.value, mean_, variance_, scale_.value.data(), bias_.value.data(),
            share_of_this_batch, mean_.data(), variance_.data(), epsilon, batch_mean_.data(),
            batch_inverse_deviation_.data(), relu_));
    } else {
        check(miopenBatchNormForwardInferenceActivation(
            handle_, miopenBNSpatial, &alpha, &beta, x, x.data(), y, y.data(), scale_.value,
            bias_.value, mean_, variance_, scale_.value.data(), bias_.value.data(), mean_.data(),
            variance_.data(), epsilon, relu_));
    }
}

void BatchNormRelu::backward() const {
    check(miopenBatchNormBackwardActivation(
        handle_, miopenBNSpatial, &one, &zero, &one, &zero, x_.value, x_.value.data(), y_.gradient,
        y_.gradient.data(), x_.gradient, x_.gradient.data(), scale_.value, bias_.value, mean_,
        variance_, scale_.value.data(), bias_.value.data(), scale_.gradient.data(),
        bias_.gradient.data(), epsilon, batch_mean_.data(), batch_inverse_deviation_.data(),
        relu_));
}

MaxPooling::MaxPooling(const Variable& input) : Layer(input, halved(input.value.lengths())) {
    check(miopenSet2dPoolingDescriptor(pooling_, miopenPoolingMax, 2, 2, 0, 0, 2, 2));
    std::size_t bytes = 0;
    check(miopenPoolingGetWorkSpaceSizeV2(pooling_, y_.value, &bytes));
    indices_ = Buffer(handle_, bytes);
}

void MaxPooling::forward(Phase phase) const {
    check(miopenPoolingForward(handle_, pooling_, &one, x_.value, x_.value.data(), &zero, y_.value,
                               y_.value.data(), phase == Phase::training, indices_.get(),
                               indices_.size()));
}

void MaxPooling::backward() const {
    check(miopenPoolingBackward(handle_, pooling_, &one, y_.value, y_.value.data(), y_.gradient,
                                y_.gradient.data(), x_.value, x_.value.data(), &zero, x_.gradient,
                                x_.gradient.data(), indices_.get()));
}

}  // namespace tandem::train

#include "examples/train/layers.hpp"

#include <algorithm>
#include <cmath>

namespace tandem::train {
namespace {

std::vector<int> convolved(const std::vector<int>& x, ConvolutionLayer::Shape shape) {
    const int growth = 2 * shape.pad - shape.window + 1;
    return {x[0], shape.filters, x[2] + growth, x[3] + growth};
}

std::vector<int> halved(const std::vector<int>& x) {
    return {x[0], x[1], x[2] / 2, x[3] / 2};
}

}  // namespace

Tensor zeros(const Handle& handle, const std::vector<int>& lengths) {
    Tensor tensor(handle, miopenFloat, lengths, miopenTensorNHWC);
    fill(tensor, 0);
    return tensor;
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
    fill(scale_.value, 1);
    fill(variance_, 1);
}

void BatchNormRelu::forward(Phase phase) const {
    if (phase == Phase::training) {
        norm_.training(x_.value, y_.value);
    } else {
        norm_.inference(x_.value, y_.value);
    }
}

void BatchNormRelu::backward() const {
    norm_.backward(y_.gradient, x_.value, x_.gradient, scale_.gradient, bias_.gradient);
}

MaxPooling::MaxPooling(const Variable& input) : Layer(input, halved(input.value.lengths())) {}

void MaxPooling::forward(Phase phase) const {
    pooling_.forward(x_.value, y_.value, phase == Phase::training ? &indices_ : nullptr);
}

void MaxPooling::backward() const {
    pooling_.backward(y_.gradient, y_.value, x_.gradient, indices_);
}

}  // namespace tandem::train

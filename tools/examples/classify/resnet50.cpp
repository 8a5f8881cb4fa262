#include "examples/classify/resnet50.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <stdexcept>
#include <string>

namespace tandem::classify {
namespace {

struct Stage {
    const char* name;
    int width;
    int blocks;
    int stride;
};

constexpr std::array<Stage, 4> stages{{{"layer1.", 64, 3, 1},
                                       {"layer2.", 128, 4, 2},
                                       {"layer3.", 256, 6, 2},
                                       {"layer4.", 512, 3, 2}}};
constexpr int classes = 1000;

HostTensor reshaped(HostTensor tensor, const reference::Lengths& lengths) {
    tensor.description = reference::packed(miopenFloat, lengths);
    return tensor;
}

HostTensor per_channel(const Safetensors& weights, const std::string& name, int channels) {
    return reshaped(weights.tensor(name, {channels}), {1, channels, 1, 1});
}

reference::BatchNormEstimates estimates(const Safetensors& weights, const std::string& name,
                                        int channels) {
    const auto part = [&](const char* suffix) {
        return per_channel(weights, name + suffix, channels);
    };
    reference::BatchNormEstimates norm{part(".weight"), part(".bias"), part(".running_mean"),
                                       part(".running_var")};
    if (std::ranges::min(norm.variance.values) < 0)
        throw std::runtime_error("the weights give " + name + " a negative variance");
    return norm;
}

/** With fixed statistics, a batch norm only scales each filter before it and adds a bias. */
Filters folded(HostTensor weights, const reference::BatchNormEstimates& norm, int stride) {
    HostTensor bias = norm.bias;
    const std::size_t filter_size = weights.values.size() / bias.values.size();
    for (std::size_t filter = 0; filter < bias.values.size(); ++filter) {
        const double gain =
            norm.scale.values[filter] / std::sqrt(norm.variance.values[filter] + norm.epsilon);
        bias.values[filter] -= gain * norm.mean.values[filter];
        for (double& weight : std::span(weights.values).subspan(filter * filter_size, filter_size))
            weight *= gain;
    }
    return {std::move(weights), std::move(bias), stride};
}

/** The stem makes one call for each operator, as a framework does that fuses nothing. */
Tensor stem(const Layers& layers, const Safetensors& weights, const HostTensor& image) {
    Tensor x = layers.upload(image);
    x = layers.convolution(x,
                           {.weights = weights.tensor("conv1.weight", {64, 3, 7, 7}), .stride = 2});
    x = layers.relu(layers.batch_norm(x, estimates(weights, "bn1", 64)));
    return layers.pooling(x, miopenPoolingMax, 3, 1, 2);
}

/** Each convolution of a block is one kernel, with its batch norm, residual and ReLU. */
Tensor bottleneck(const Layers& layers, const Safetensors& weights, const Tensor& x,
                  const Stage& stage, int block) {
    const std::string prefix = stage.name + std::to_string(block) + ".";
    const auto convolve = [&](const Tensor& input, const char* convolution, const char* norm,
                              int channels, int side, int stride, const Epilogue& epilogue = {}) {
        const reference::Lengths lengths{channels, input.length(1), side, side};
        const Filters filters = folded(weights.tensor(prefix + convolution + ".weight", lengths),
                                       estimates(weights, prefix + norm, channels), stride);
        return layers.fused_convolution(input, filters, epilogue);
    };
    const int stride = block == 0 ? stage.stride : 1;
    std::optional<Tensor> projected;
    if (block == 0)
        projected = convolve(x, "downsample.0", "downsample.1", 4 * stage.width, 1, stride,
                             {.relu = false});
    Tensor y = convolve(x, "conv1", "bn1", stage.width, 1, 1);
    y = convolve(y, "conv2", "bn2", stage.width, 3, stride);
    return convolve(y, "conv3", "bn3", 4 * stage.width, 1, 1,
                    {.residual = projected ? &*projected : &x});
}

/** The fully connected layer is a convolution of a 1x1 image. */
Tensor head(const Layers& layers, const Safetensors& weights, const Tensor& x) {
    const std::int64_t channels = x.length(1);
    const int side = x.length(2);
    const Filters filters{
        reshaped(weights.tensor("fc.weight", {classes, channels}), {classes, channels, 1, 1}),
        per_channel(weights, "fc.bias", classes)};
    return layers.fused_convolution(layers.pooling(x, miopenPoolingAverage, side, 0, 1), filters,
                                    {.relu = false});
}

}  // namespace

Tensor resnet50(const Layers& layers, const Safetensors& weights, const HostTensor& image) {
    Tensor x = stem(layers, weights, image);
    for (const Stage& stage : stages) {
        for (int block = 0; block < stage.blocks; ++block)
            x = bottleneck(layers, weights, x, stage, block);
    }
    return head(layers, weights, x);
}

}  // namespace tandem::classify

/** @file
 * The layers of a network, each a forward and a backward call to the library. */
#pragma once

#include <random>

#include <tandem/tandem.hpp>

namespace tandem::train {

/** A tensor of zeros in fp32, with channels last. */
Tensor zeros(const Handle& handle, const std::vector<int>& lengths);

/** A tensor, and the loss's gradient with respect to it. */
struct Variable {
    Variable(const Handle& handle, const std::vector<int>& lengths)
        : value(zeros(handle, lengths)), gradient(zeros(handle, lengths)) {}

    Tensor value;
    Tensor gradient;
};

enum class Phase { training, testing };

class Layer {
public:
    Layer(const Layer&) = delete;
    Layer& operator=(const Layer&) = delete;
    virtual ~Layer() = default;

    virtual void forward(Phase phase) const = 0;
    /** From the output's gradient to the input's. */
    virtual void backward() const = 0;
    /** From the output's gradient to the parameters', where `backward` does not give those too. */
    virtual void backward_parameters() const {}

    /** What is learnt by descent, and what is measured on the way. */
    virtual std::vector<const Variable*> parameters() const { return {}; }
    virtual std::vector<const Tensor*> statistics() const { return {}; }

    const Variable& output() const { return y_; }

protected:
    Layer(const Variable& input, const std::vector<int>& output_lengths)
        : handle_(input.value.handle()), x_(input), y_(handle_, output_lengths) {}

    Handle handle_;
    const Variable& x_;
    Variable y_;
};

/** With a window as large as its input, it is a fully connected layer. */
class ConvolutionLayer final : public Layer {
public:
    struct Shape {
        int filters;
        int window;
        int pad;
    };

    ConvolutionLayer(const Variable& input, Shape shape, std::mt19937& random);

    void forward(Phase phase) const override;
    void backward() const override;
    void backward_parameters() const override;
    std::vector<const Variable*> parameters() const override { return {&w_}; }

private:
    Convolution convolution_;
    Variable w_;
};

class BatchNormRelu final : public Layer {
public:
    explicit BatchNormRelu(const Variable& input);

    void forward(Phase phase) const override;
    void backward() const override;
    std::vector<const Variable*> parameters() const override { return {&scale_, &bias_}; }
    std::vector<const Tensor*> statistics() const override { return {&mean_, &variance_}; }

private:
    std::vector<int> channels_{1, x_.value.lengths()[1], 1, 1};
    Variable scale_{handle_, channels_};
    Variable bias_{handle_, channels_};
    Tensor mean_ = zeros(handle_, channels_);
    Tensor variance_ = zeros(handle_, channels_);
    Tensor batch_mean_ = zeros(handle_, channels_);
    Tensor batch_rstd_ = zeros(handle_, channels_);
    BatchNorm norm_{.weight = scale_.value,
                    .bias = bias_.value,
                    .running_mean = mean_,
                    .running_variance = variance_,
                    .mean = batch_mean_,
                    .rstd = batch_rstd_,
                    .activation = miopenActivationRELU};
};

/** Keeps the largest of each two by two pixels. */
class MaxPooling final : public Layer {
public:
    explicit MaxPooling(const Variable& input);

    void forward(Phase phase) const override;
    void backward() const override;

private:
    Pooling pooling_{miopenPoolingMax, {2, 2}, {0, 0}, {2, 2}};
    mutable Buffer indices_;
};

}  // namespace tandem::train

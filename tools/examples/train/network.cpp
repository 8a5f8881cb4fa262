#include "examples/train/network.hpp"

#include "examples/train/dataset.hpp"

namespace tandem::train {

template <class Kind, class... Arguments>
void Network::add(Arguments&&... arguments) {
    layers_.push_back(std::make_unique<Kind>(output(), std::forward<Arguments>(arguments)...));
    for (const Variable* parameter : layers_.back()->parameters()) {
        parameters_.push_back(parameter);
        velocities_.push_back(zeros(handle_, parameter->value.lengths()));
    }
}

Network::Network(const Handle& handle, const Ranks& ranks, int batch, unsigned seed)
    : handle_(handle),
      ranks_(ranks),
      images_(handle, {batch, 1, image_side, image_side}),
      probabilities_(zeros(handle, {batch, classes, 1, 1})) {
    using Shape = ConvolutionLayer::Shape;
    std::mt19937 random(seed);
    for (const int filters : {16, 32}) {
        add<ConvolutionLayer>(Shape{.filters = filters, .window = 3, .pad = 1}, random);
        add<BatchNormRelu>();
        add<MaxPooling>();
    }
    add<ConvolutionLayer>(Shape{.filters = classes, .window = image_side / 4, .pad = 0}, random);
}

std::vector<float> Network::classify(const std::vector<float>& pixels, Phase phase) const {
    images_.value.write(pixels);
    for (const auto& layer : layers_) layer->forward(phase);
    Softmax{.axis = 1}.forward(output().value, probabilities_);
    return probabilities_.read<float>();
}

void Network::learn(const std::vector<int>& labels, float rate) const {
    constexpr float momentum = 0.9F;
    differentiate(labels);
    for (std::size_t index = 0; index < parameters_.size(); ++index) {
        transform(parameters_[index]->gradient, velocities_[index], {.beta = momentum});
        transform(velocities_[index], parameters_[index]->value, {.alpha = -rate, .beta = 1});
    }
}

void Network::average_statistics() const {
    for (const auto& layer : layers_) average(layer->statistics());
}

void Network::differentiate(const std::vector<int>& labels) const {
    // At the logits, the gradient is the probabilities less the truth.
    std::vector<float> truth(probabilities_.size());
    for (std::size_t image = 0; image < labels.size(); ++image) {
        truth[image * classes + labels[image]] = 1;
    }
    const float share = 1 / static_cast<float>(labels.size());
    output().gradient.write(truth);
    transform(probabilities_, output().gradient, {.alpha = share, .beta = -share});

    for (const auto& layer : std::views::reverse(layers_)) {
        layer->backward_parameters();
        // The images need no gradient.
        if (layer != layers_.front()) layer->backward();
    }
    std::vector<const Tensor*> gradients;
    gradients.reserve(parameters_.size());
    for (const Variable* parameter : parameters_) gradients.push_back(&parameter->gradient);
    average(gradients);
}

/** Through the host, and in one message, since these are too small for more to pay. */
void Network::average(const std::vector<const Tensor*>& tensors) const {
    if (ranks_.count() == 1) return;
    std::vector<float> joined;
    for (const Tensor* tensor : tensors) {
        const std::vector<float> values = tensor->read<float>();
        joined.insert(joined.end(), values.begin(), values.end());
    }
    ranks_.sum(joined);
    for (float& value : joined) value /= static_cast<float>(ranks_.count());
    std::span rest(joined);
    for (const Tensor* tensor : tensors) {
        tensor->write(rest.first(tensor->size()));
        rest = rest.subspan(tensor->size());
    }
}

}  // namespace tandem::train

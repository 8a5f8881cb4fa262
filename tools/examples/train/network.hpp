/** @file
 * A small classifier, of which every rank holds a copy. The copies start alike and take the same
 * steps, so only gradients pass between them. */
#pragma once

#include <memory>

#include "examples/train/layers.hpp"
#include "examples/train/ranks.hpp"

namespace tandem::train {

class Network {
public:
    Network(const Handle& handle, const Ranks& ranks, int batch, unsigned seed);

    /** Gives each class's probability for each image. */
    std::vector<float> classify(const std::vector<float>& pixels, Phase phase) const;

    /** Takes one step of descent with momentum on the cross entropy of the latest batch, averaged
     * over all the ranks. */
    void learn(const std::vector<int>& labels, float rate) const;

    /** Each rank has measured batch norm's statistics on its own images. */
    void average_statistics() const;

private:
    template <class Kind, class... Arguments>
    void add(Arguments&&... arguments);

    const Variable& output() const { return layers_.empty() ? images_ : layers_.back()->output(); }
    void differentiate(const std::vector<int>& labels) const;
    void average(const std::vector<const Tensor*>& tensors) const;

    Handle handle_;
    const Ranks& ranks_;
    Variable images_;
    Tensor probabilities_;
    std::vector<std::unique_ptr<Layer>> layers_;
    std::vector<const Variable*> parameters_;
    std::vector<Tensor> velocities_;
};

}  // namespace tandem::train

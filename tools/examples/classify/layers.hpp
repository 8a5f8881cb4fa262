/** @file
 * A network's layers as calls to the C++ layer. Each queues its work and gives a new tensor. All
 * tensors keep their channels last, which is where the fastest kernels want them. */
#pragma once

#include <tandem/tandem.hpp>

#include "reference/expected.hpp"

namespace tandem::classify {

using reference::HostTensor;

/** Waits for a tensor that the layers gave. */
HostTensor download(const Tensor& tensor);

/** Square filters, padded to keep the image's size at stride 1. */
struct Filters {
    HostTensor weights;
    HostTensor bias; /**< Of lengths 1, K, 1, 1. Only `fused_convolution` adds it. */
    int stride = 1;
};

/** What follows a convolution and its bias in the same kernel. */
struct Epilogue {
    const Tensor* residual = nullptr;
    bool relu = true;
};

class Layers {
public:
    Layers(const Handle& handle, miopenDataType_t type) : handle_(handle), type_(type) {}

    Tensor upload(HostTensor values) const;

    Tensor convolution(const Tensor& x, const Filters& filters) const;
    Tensor fused_convolution(const Tensor& x, const Filters& filters,
                             const Epilogue& epilogue) const;
    Tensor batch_norm(const Tensor& x, const reference::BatchNormEstimates& estimates) const;
    Tensor relu(const Tensor& x) const;
    Tensor pooling(const Tensor& x, miopenPoolingMode_t mode, int window, int pad,
                   int stride) const;
    Tensor softmax(const Tensor& x) const;

private:
    Tensor allocate(const Lengths& lengths) const;

    const Handle& handle_;
    miopenDataType_t type_;
};

}  // namespace tandem::classify

/** @file
 * A network's layers as calls to MIOpen's API. Each queues its work and gives a new tensor. All
 * tensors keep their channels last, which is where the fastest kernels want them. */
#pragma once

#include "reference/expected.hpp"
#include "support/tensor.hpp"

namespace tandem::classify {

using reference::HostTensor;
using support::DeviceTensor;

/** Square filters, padded to keep the image's size at stride 1. */
struct Filters {
    HostTensor weights;
    HostTensor bias; /**< Of lengths 1, K, 1, 1. Only `fused_convolution` adds it. */
    int stride = 1;
};

/** What follows a convolution and its bias in the same kernel. */
struct Epilogue {
    const DeviceTensor* residual = nullptr;
    bool relu = true;
};

class Layers {
public:
    Layers(const support::Handle& handle, miopenDataType_t type) : handle_(handle), type_(type) {}

    DeviceTensor upload(HostTensor tensor) const;

    DeviceTensor convolution(const DeviceTensor& x, const Filters& filters) const;
    DeviceTensor fused_convolution(const DeviceTensor& x, const Filters& filters,
                                   const Epilogue& epilogue) const;
    DeviceTensor batch_norm(const DeviceTensor& x,
                            const reference::BatchNormEstimates& estimates) const;
    DeviceTensor relu(const DeviceTensor& x) const;
    DeviceTensor pooling(const DeviceTensor& x, miopenPoolingMode_t mode, int window, int pad,
                         int stride) const;
    DeviceTensor softmax(const DeviceTensor& x) const;

private:
    DeviceTensor allocate(const reference::Lengths& lengths) const;

    const support::Handle& handle_;
    miopenDataType_t type_;
};

}  // namespace tandem::classify

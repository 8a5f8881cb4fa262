/** @file
 * Owners of the operators' descriptors. They are inline, so that a program refers only to the
 * families that it uses. */
#pragma once

#include "reference/activation.hpp"
#include "reference/convolution.hpp"
#include "reference/pooling.hpp"
#include "support/tensor.hpp"

namespace tandem::support {

class ConvolutionDescriptor
    : public Owned<miopenConvolutionDescriptor, miopenDestroyConvolutionDescriptor> {
public:
    ConvolutionDescriptor() : Owned(miopenCreateConvolutionDescriptor) {}

    explicit ConvolutionDescriptor(const reference::Convolution& convolution)
        : ConvolutionDescriptor() {
        const int axes = static_cast<int>(convolution.pads.size());
        check(miopenInitConvolutionNdDescriptor(
            *this, axes, to_ints(convolution.pads).data(), to_ints(convolution.strides).data(),
            to_ints(convolution.dilations).data(),
            convolution.transposed ? miopenTranspose : miopenConvolution));
        check(miopenSetConvolutionGroupCount(*this, static_cast<int>(convolution.groups)));
        if (convolution.transposed && !convolution.output_pads.empty()) {
            check(miopenSetTransposeConvNdOutputPadding(*this, axes,
                                                        to_ints(convolution.output_pads).data()));
        }
    }
};

class ActivationDescriptor
    : public Owned<miopenActivationDescriptor, miopenDestroyActivationDescriptor> {
public:
    explicit ActivationDescriptor(const reference::Activation& activation = {})
        : Owned(miopenCreateActivationDescriptor) {
        check(miopenSetActivationDescriptor(*this, activation.mode, activation.alpha,
                                            activation.beta, activation.gamma));
    }
};

class PoolingDescriptor : public Owned<miopenPoolingDescriptor, miopenDestroyPoolingDescriptor> {
public:
    PoolingDescriptor() : Owned(miopenCreatePoolingDescriptor) {}

    explicit PoolingDescriptor(const reference::Pooling& pooling) : PoolingDescriptor() {
        check(miopenSetNdPoolingDescriptor(
            *this, pooling.mode, static_cast<int>(pooling.window.size()),
            to_ints(pooling.window).data(), to_ints(pooling.pads).data(),
            to_ints(pooling.strides).data()));
    }
};

class FusionPlan : public Owned<miopenFusionPlanDescriptor, miopenDestroyFusionPlan> {
public:
    explicit FusionPlan(const TensorDescriptor& input)
        : Owned(miopenCreateFusionPlan, miopenVerticalFusion, input) {}
};

class OperatorArgs : public Owned<miopenOperatorArgs, miopenDestroyOperatorArgs> {
public:
    OperatorArgs() : Owned(miopenCreateOperatorArgs) {}
};

}  // namespace tandem::support

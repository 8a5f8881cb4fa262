// Activations and their gradients, as element-wise problems.
#pragma once

#include "core/ops/activation/descriptor.hpp"
#include "core/ops/elementwise/problem.hpp"

namespace tandem::activation {

template <class Value>
struct BackwardNames {
    Value x;
    Value y;
    Value dy;
    Value dx;
};

elementwise::Problem forward(miopenActivationMode_t mode, const Tensor& x, const Tensor& y);
Call forward_call(const ActivationDescriptor& function, Buffer x, Buffer y);

elementwise::Problem backward(miopenActivationMode_t mode, const BackwardNames<Tensor>& tensors);
Call backward_call(const ActivationDescriptor& function, const BackwardNames<Buffer>& buffers);

elementwise::Scalars scalars_of(const ActivationDescriptor& function);

/// ReLU and clipped ReLU as the clamps that they are, so that all three can share their programs.
ActivationDescriptor as_clamp_if_possible(const ActivationDescriptor& function);

}  // namespace tandem::activation

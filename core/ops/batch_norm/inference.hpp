// Batch norm with given statistics, and then an activation: an element-wise problem.
#pragma once

#include "core/ops/activation/descriptor.hpp"
#include "core/ops/batch_norm/tensors.hpp"
#include "core/ops/elementwise/problem.hpp"

namespace tandem::batch_norm {

/// What the tensor called the variance holds.
enum class Spread { variance, inverse_deviation };

elementwise::Problem inference(miopenBatchNormMode_t mode, const Tensor& x, const Tensor& y,
                               const Parameters& parameters,
                               miopenActivationMode_t activation = miopenActivationPASTHRU,
                               Spread spread = Spread::variance);

struct InferenceBuffers {
    Buffer x;
    Buffer y;
    Buffer scale;
    Buffer bias;
    Buffer mean;
    Buffer variance;
};

Call inference_call(const InferenceBuffers& buffers, double epsilon,
                    const ActivationDescriptor& activation = {});

}  // namespace tandem::batch_norm

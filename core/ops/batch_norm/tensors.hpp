// The tensors of a batch norm, and the rules that tie their shapes and types together.
#pragma once

#include <miopen/batch_norm.h>

#include "core/tensor/tensor.hpp"

namespace tandem::batch_norm {

struct Parameters {
    Tensor scale;
    Tensor bias;      ///< In backward, also both gradients.
    Tensor mean;      ///< Estimated, saved and running alike.
    Tensor variance;  ///< Likewise, and the inverse deviation.

    static Parameters all(const Tensor& tensor) { return {tensor, tensor, tensor, tensor}; }
};

void require_valid(miopenBatchNormMode_t mode);

/// Those of x, with 1 on each axis that the mode averages over.
Extents parameter_lengths(miopenBatchNormMode_t mode, const Tensor& x);

/// The parameters of a batch norm that was given no descriptor for them.
Tensor derive_parameters(miopenBatchNormMode_t mode, const Tensor& x);

/// Checks x and the parameters.
void require_valid(miopenBatchNormMode_t mode, const Tensor& x, const Parameters& parameters);

/// Checks y, dy or dx.
void require_shaped_like(std::string_view name, const Tensor& tensor, const Tensor& x);
void require_valid_output(const Tensor& y, const Tensor& x);

}  // namespace tandem::batch_norm

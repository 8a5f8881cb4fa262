// Fusion is an epilogue and not another family of solvers: every convolution kernel applies these
// steps as it stores (kernels_cl/common/epilogue.cl).
//
//   output = activate(normalize(alpha * sum + beta * output + residual_scale * residual + bias))
#pragma once

#include <optional>

#include <miopen/activation.h>

#include "core/tensor/tensor.hpp"

namespace tandem::convolution {

/// Which steps there are. Their scalars and buffers come with each call.
struct Epilogue {
    bool blends = false;  ///< Beta is not 0. Otherwise the old output, perhaps NaN, is never read.
    /// These three broadcast to the output.
    std::optional<Tensor> residual;
    std::optional<Tensor> bias;
    std::optional<Tensor> statistics;  ///< Of all four parameters of batch-norm inference.
    miopenActivationMode_t activation = miopenActivationPASTHRU;

    /// Whether bias and batch norm depend on the filter alone, and any residual is laid out like
    /// the output: what tuned kernels need in order to use FilterTerms.
    [[nodiscard]] bool is_per_filter(const Tensor& output) const {
        const auto by_filter = [](const std::optional<Tensor>& operand) {
            return !operand ||
                   (operand->element_count() == operand->lengths[1] && operand->vector_length == 1);
        };
        return by_filter(bias) && by_filter(statistics) && (!residual || *residual == output);
    }
};

}  // namespace tandem::convolution

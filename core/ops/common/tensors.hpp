// What the operators that are bound by memory (variants.hpp) ask of their tensors.
#pragma once

#include <string>
#include <string_view>

#include "core/tensor/tensor.hpp"

namespace tandem::streaming {

/// Fails with NotImplemented unless the kernels can address the tensor and compute on it in fp32.
void require_supported(const Tensor& tensor, std::string_view name);

/// Fails with BadParm unless both have the same lengths and type.
void require_alike(const Tensor& tensor, std::string_view name, const Tensor& model,
                   std::string_view model_name);

/// The tensor without its gaps, in the same order in memory.
Tensor without_gaps(const Tensor& tensor);

/// A list as the driver's flags take it, such as "8,3,224".
std::string with_commas(const Extents& values);

}  // namespace tandem::streaming

#include "core/ops/batch_norm/tensors.hpp"

namespace tandem::batch_norm {
namespace {

void require_real(std::string_view name, const Tensor& tensor) {
    require(is_real(tensor.type), "{} is {}, but must be fp16, bf16, fp32 or fp64", name,
            name_of(tensor.type));
}

void require_parameter(std::string_view name, const Tensor& tensor, const Extents& lengths) {
    require(tensor.lengths == lengths, "{} has the lengths {}, but x and the mode give {}", name,
            tensor.lengths, lengths);
    require_real(name, tensor);
}

}  // namespace

void require_valid(miopenBatchNormMode_t mode) {
    const auto value = static_cast<int>(mode);
    require(value == miopenBNSpatial || value == miopenBNPerActivation,
            "{} is not a batch-norm mode", value);
}

Extents parameter_lengths(miopenBatchNormMode_t mode, const Tensor& x) {
    require_valid(mode);
    require(x.rank() == 4 || x.rank() == 5, "x has {} axes, but must have 4 or 5", x.rank());
    Extents lengths = mode == miopenBNSpatial ? Extents::filled(x.rank(), 1) : x.lengths;
    lengths[0] = 1;
    lengths[1] = x.lengths[1];
    return lengths;
}

Tensor derive_parameters(miopenBatchNormMode_t mode, const Tensor& x) {
    return Tensor::packed(miopenFloat, parameter_lengths(mode, x));
}

void require_valid(miopenBatchNormMode_t mode, const Tensor& x, const Parameters& parameters) {
    const Extents lengths = parameter_lengths(mode, x);
    require_real("x", x);
    require_parameter("the scale", parameters.scale, lengths);
    require_parameter("the bias", parameters.bias, lengths);
    require_parameter("the mean", parameters.mean, lengths);
    require_parameter("the variance", parameters.variance, lengths);
}

void require_shaped_like(std::string_view name, const Tensor& tensor, const Tensor& x) {
    require(tensor.lengths == x.lengths, "{} has the lengths {}, but x has {}", name,
            tensor.lengths, x.lengths);
    require_real(name, tensor);
}

void require_valid_output(const Tensor& y, const Tensor& x) {
    require_shaped_like("y", y, x);
    require(y.type == x.type, "y is {}, but x is {}", name_of(y.type), name_of(x.type));
}

}  // namespace tandem::batch_norm

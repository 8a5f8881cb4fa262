#include "core/ops/batch_norm/inference.hpp"

#include "core/ops/activation/problems.hpp"

namespace tandem::batch_norm {

elementwise::Problem inference(miopenBatchNormMode_t mode, const Tensor& x, const Tensor& y,
                               const Parameters& parameters, miopenActivationMode_t activation,
                               Spread spread) {
    using elementwise::Formula;
    require_valid(mode, x, parameters);
    require_valid_output(y, x);
    elementwise::Problem problem(
        spread == Spread::variance ? Formula::normalize : Formula::normalize_by_inverse,
        {{"y", y},
         {"x", x},
         {"scale", parameters.scale},
         {"bias", parameters.bias},
         {"mean", parameters.mean},
         {"variance", parameters.variance}});
    problem.activation = tandem::activation::as_clamp_if_possible({activation}).mode;
    return problem;
}

Call inference_call(const InferenceBuffers& buffers, double epsilon,
                    const ActivationDescriptor& activation) {
    elementwise::Scalars scalars =
        activation::scalars_of(activation::as_clamp_if_possible(activation));
    scalars.epsilon = epsilon;
    const auto [x, y, scale, bias, mean, variance] = buffers;
    return make_call({y, x, scale, bias, mean, variance}, scalars);
}

}  // namespace tandem::batch_norm

#include "driver/families/parts/batch_norm_call.hpp"

#include <tuple>

#include <tandem/tandem.h>

namespace tandem::driver {
namespace {

auto both(const BatchNormCall::Tensor& tensor) {
    return std::tuple{tensor.descriptor, tensor.data};
}

miopenStatus_t call(auto entry_point, const auto&... runs) {
    return std::apply(entry_point, std::tuple_cat(runs...));
}

}  // namespace

miopenStatus_t BatchNormCall::operator()(miopenHandle_t handle, BatchNormFunction function) {
    // The functions' parameters are made of these runs.
    const std::tuple start{handle, mode, &alpha, &beta};
    const auto forward = std::tuple_cat(start, both(x), both(output));
    const auto back =
        std::tuple_cat(start, std::tuple{&alpha, &beta}, both(x), both(dy), both(output));
    const auto summands = std::tuple_cat(std::tuple{handle, mode}, both(x), both(residual));
    const std::tuple one{scale.descriptor};
    const std::tuple four{scale.descriptor, bias.descriptor, mean.descriptor, variance.descriptor};
    const std::tuple affine{scale.data, bias.data};
    const std::tuple statistics{mean.data, variance.data};
    const std::tuple running{average_factor, running_mean, running_variance};
    const std::tuple next{next_mean, next_variance};
    const std::tuple gradients{scale_gradient, bias_gradient};
    const std::tuple small{epsilon};
    const std::tuple fused{activation};

    using enum BatchNormFunction;
    switch (function) {
        case inference:
            return call(miopenBatchNormalizationForwardInference, forward, one, affine, statistics,
                        small);
        case inference_v2:
            return call(miopenBatchNormalizationForwardInference_V2, forward, four, affine,
                        statistics, small);
        case inference_activation:
            return call(miopenBatchNormForwardInferenceActivation, forward, four, affine,
                        statistics, small, fused);
        case inverse_inference:
            return call(miopenBatchNormalizationForwardInferenceInvVariance, forward, four, affine,
                        statistics);
        case inverse_inference_activation:
            return call(miopenBatchNormForwardInferenceActivationInvVariance, forward, four, affine,
                        statistics, fused);
        case training:
            return call(miopenBatchNormalizationForwardTraining, forward, one, affine, running,
                        small, statistics);
        case training_v2:
            return call(miopenBatchNormalizationForwardTraining_V2, forward, four, affine, running,
                        small, statistics);
        case training_activation:
            return call(miopenBatchNormForwardTrainingActivation, forward, four, affine, running,
                        small, statistics, fused);
        case training_add:
            return call(tandemBatchNormAddForward, summands, both(given_statistics), both(output),
                        four, affine, running, small, statistics, fused, std::tuple{mask});
        case training_v3:
            return call(miopenBatchNormalizationForwardTraining_V3, forward, four, affine, running,
                        next, small, statistics);
        case training_activation_v3:
            return call(miopenBatchNormForwardTrainingActivation_V2, forward, four, affine, running,
                        next, small, statistics, fused);
        case backward:
            return call(miopenBatchNormalizationBackward, back, one, std::tuple{scale.data},
                        gradients, small, statistics);
        case backward_v2:
            return call(miopenBatchNormalizationBackward_V2, back, four, std::tuple{scale.data},
                        gradients, small, statistics);
        case backward_activation:
            return call(miopenBatchNormBackwardActivation, back, four, affine, gradients, small,
                        statistics, fused);
        case backward_add:
            return call(tandemBatchNormAddBackward, summands, both(dy), both(output),
                        both(residual_gradient), four, affine, gradients, small, statistics, fused,
                        std::tuple{mask});
    }
    return miopenStatusBadParm;
}

}  // namespace tandem::driver

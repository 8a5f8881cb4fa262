// Batch normalisation.
#include "core/api/factors.hpp"
#include "core/api/handle.hpp"
#include "core/ops/batch_norm/inference.hpp"

using namespace tandem;
using namespace tandem::api;

miopenStatus_t miopenDeriveBNTensorDescriptor(miopenTensorDescriptor_t derivedBnDesc,
                                              miopenTensorDescriptor_t xDesc,
                                              miopenBatchNormMode_t bn_mode) {
    return guard(__func__, [&] {
        object(derivedBnDesc, "derivedBnDesc") = TensorDescriptor(
            miopenFloat, batch_norm::parameter_lengths(bn_mode, tensor(xDesc, "xDesc")));
    });
}

miopenStatus_t miopenBatchNormalizationForwardInference(
    miopenHandle_t handle, miopenBatchNormMode_t bn_mode, void* alpha, void* beta,
    miopenTensorDescriptor_t xDesc, const void* x, miopenTensorDescriptor_t yDesc, void* y,
    miopenTensorDescriptor_t bnScaleBiasMeanVarDesc, void* bnScale, void* bnBias,
    void* estimatedMean, void* estimatedVariance, double epsilon) {
    return guard(__func__, [&] {
        require_plain_factors(alpha, beta, miopenStatusBadParm);
        const auto parameters =
            batch_norm::Parameters::all(tensor(bnScaleBiasMeanVarDesc, "bnScaleBiasMeanVarDesc"));
        run(handle,
            batch_norm::inference(bn_mode, tensor(xDesc, "xDesc"), tensor(yDesc, "yDesc"),
                                  parameters),
            batch_norm::inference_call(
                {not_null(x, "x"), not_null(y, "y"), not_null(bnScale, "bnScale"),
                 not_null(bnBias, "bnBias"), not_null(estimatedMean, "estimatedMean"),
                 not_null(estimatedVariance, "estimatedVariance")},
                epsilon));
    });
}

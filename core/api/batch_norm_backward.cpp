// The gradients of batch normalisation.
#include "core/api/batch_norm.hpp"
#include "core/api/factors.hpp"

using namespace tandem;
using namespace tandem::api;
using batch_norm::Parameters;
using batch_norm::Settings;

namespace {

struct Backward {
    miopenBatchNormMode_t mode;
    miopenTensorDescriptor_t x_descriptor;
    const void* x;
    miopenTensorDescriptor_t dy_descriptor;
    const void* dy;
    miopenTensorDescriptor_t dx_descriptor;
    void* dx;
    const void* scale;
    void* scale_gradient;
    void* bias_gradient;
    const void* saved_mean;
    const void* saved_inverse;
    const void* bias = nullptr;
};

void differentiate(miopenHandle_t handle, const Backward& given, const Parameters& parameters,
                   const Settings& settings) {
    if (settings.activation.mode != miopenActivationPASTHRU) not_null(given.bias, "bnBias");
    perform(handle,
            batch_norm::Problem::backward(given.mode, tensor(given.x_descriptor, "xDesc"),
                                          tensor(given.dy_descriptor, "dyDesc"),
                                          tensor(given.dx_descriptor, "dxDesc"), parameters,
                                          settings.activation.mode),
            {.x = not_null(given.x, "x"),
             .output = not_null(given.dx, "dx"),
             .dy = not_null(given.dy, "dy"),
             .scale = not_null(given.scale, "bnScale"),
             .bias = given.bias,
             .saved_mean = given.saved_mean,
             .saved_inverse = given.saved_inverse,
             .scale_gradient = not_null(given.scale_gradient, "resultBnScaleDiff"),
             .bias_gradient = not_null(given.bias_gradient, "resultBnBiasDiff")},
            settings);
}

}  // namespace

miopenStatus_t miopenBatchNormalizationBackward(
    miopenHandle_t handle, miopenBatchNormMode_t bn_mode, const void* alphaDataDiff,
    const void* betaDataDiff, const void* alphaParamDiff, const void* betaParamDiff,
    miopenTensorDescriptor_t xDesc, const void* x, miopenTensorDescriptor_t dyDesc, const void* dy,
    miopenTensorDescriptor_t dxDesc, void* dx, miopenTensorDescriptor_t bnScaleBiasDiffDesc,
    const void* bnScale, void* resultBnScaleDiff, void* resultBnBiasDiff, double epsilon,
    const void* savedMean, const void* savedInvVariance) {
    return guard(__func__, [&] {
        require_plain_factors(alphaDataDiff, betaDataDiff, miopenStatusBadParm, "DataDiff");
        require_plain_factors(alphaParamDiff, betaParamDiff, miopenStatusBadParm, "ParamDiff");
        differentiate(handle,
                      {bn_mode, xDesc, x, dyDesc, dy, dxDesc, dx, bnScale, resultBnScaleDiff,
                       resultBnBiasDiff, savedMean, savedInvVariance},
                      Parameters::all(tensor(bnScaleBiasDiffDesc, "bnScaleBiasDiffDesc")),
                      {epsilon, 0});
    });
}

miopenStatus_t miopenBatchNormalizationBackward_V2(
    miopenHandle_t handle, miopenBatchNormMode_t bn_mode, const void* alphaDataDiff,
    const void* betaDataDiff, const void* alphaParamDiff, const void* betaParamDiff,
    miopenTensorDescriptor_t xDesc, const void* x, miopenTensorDescriptor_t dyDesc, const void* dy,
    miopenTensorDescriptor_t dxDesc, void* dx, miopenTensorDescriptor_t scaleDesc,
    miopenTensorDescriptor_t biasDesc, miopenTensorDescriptor_t savedMeanDesc,
    miopenTensorDescriptor_t savedVarDesc, const void* bnScale, void* resultBnScaleDiff,
    void* resultBnBiasDiff, double epsilon, const void* savedMean, const void* savedInvVariance) {
    return guard(__func__, [&] {
        require_plain_factors(alphaDataDiff, betaDataDiff, miopenStatusBadParm, "DataDiff");
        require_plain_factors(alphaParamDiff, betaParamDiff, miopenStatusBadParm, "ParamDiff");
        differentiate(
            handle,
            {bn_mode, xDesc, x, dyDesc, dy, dxDesc, dx, bnScale, resultBnScaleDiff,
             resultBnBiasDiff, savedMean, savedInvVariance},
            {tensor(scaleDesc, "scaleDesc"), tensor(biasDesc, "biasDesc"),
             tensor(savedMeanDesc, "savedMeanDesc"), tensor(savedVarDesc, "savedVarDesc")},
            {epsilon, 0});
    });
}

miopenStatus_t miopenBatchNormBackwardActivation(
    miopenHandle_t handle, miopenBatchNormMode_t bn_mode, const void* alphaDataDiff,
    const void* betaDataDiff, const void* alphaParamDiff, const void* betaParamDiff,
    miopenTensorDescriptor_t xDesc, const void* x, miopenTensorDescriptor_t dyDesc, const void* dy,
    miopenTensorDescriptor_t dxDesc, void* dx, miopenTensorDescriptor_t scaleDesc,
    miopenTensorDescriptor_t biasDesc, miopenTensorDescriptor_t savedMeanDesc,
    miopenTensorDescriptor_t savedVarianceDesc, const void* bnScale, const void* bnBias,
    void* resultBnScaleDiff, void* resultBnBiasDiff, double epsilon, const void* savedMean,
    const void* savedInvVariance, miopenActivationDescriptor_t activDesc) {
    return guard(__func__, [&] {
        require_plain_factors(alphaDataDiff, betaDataDiff, miopenStatusBadParm, "DataDiff");
        require_plain_factors(alphaParamDiff, betaParamDiff, miopenStatusBadParm, "ParamDiff");
        differentiate(handle,
                      {bn_mode, xDesc, x, dyDesc, dy, dxDesc, dx, bnScale, resultBnScaleDiff,
                       resultBnBiasDiff, savedMean, savedInvVariance, bnBias},
                      {tensor(scaleDesc, "scaleDesc"), tensor(biasDesc, "biasDesc"),
                       tensor(savedMeanDesc, "savedMeanDesc"),
                       tensor(savedVarianceDesc, "savedVarianceDesc")},
                      {epsilon, 0, function_of(activDesc)});
    });
}

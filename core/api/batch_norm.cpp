// Batch normalisation, forward. The many entry points differ only in which arguments they spell
// out, so each gathers them for one of two functions.
#include "core/api/batch_norm.hpp"

#include "core/api/factors.hpp"
#include "core/ops/batch_norm/inference.hpp"

using namespace tandem;
using namespace tandem::api;
using batch_norm::Parameters;
using batch_norm::Settings;
using batch_norm::Spread;

namespace {

/// For the functions that take none, and yet must fall back on the batch's statistics.
constexpr double default_epsilon = 1e-5;

struct Forward {
    miopenBatchNormMode_t mode;
    const void* alpha;
    const void* beta;
    miopenTensorDescriptor_t x_descriptor;
    const void* x;
    miopenTensorDescriptor_t y_descriptor;
    void* y;
    const void* scale;
    const void* bias;
};

struct Estimates {
    const void* mean;
    const void* variance;
    Spread spread = Spread::variance;
};

struct Statistics {
    void* saved_mean;
    void* saved_inverse;
    const void* old_mean;
    const void* old_variance;
    void* new_mean;
    void* new_variance;
};

void train(miopenHandle_t handle, const Forward& given, const Parameters& parameters,
           const Statistics& statistics, const Settings& settings) {
    require_plain_factors(given.alpha, given.beta, miopenStatusUnknownError);
    perform(handle,
            batch_norm::Problem::training(given.mode, tensor(given.x_descriptor, "xDesc"),
                                          tensor(given.y_descriptor, "yDesc"), parameters,
                                          settings.activation.mode),
            {.x = not_null(given.x, "x"),
             .output = not_null(given.y, "y"),
             .scale = not_null(given.scale, "bnScale"),
             .bias = not_null(given.bias, "bnBias"),
             .saved_mean = statistics.saved_mean,
             .saved_inverse = statistics.saved_inverse,
             .old_mean = statistics.old_mean,
             .old_variance = statistics.old_variance,
             .new_mean = statistics.new_mean,
             .new_variance = statistics.new_variance},
            settings);
}

void infer(miopenHandle_t handle, const Forward& given, const Parameters& parameters,
           const Estimates& estimates, const Settings& settings) {
    require_plain_factors(given.alpha, given.beta, miopenStatusBadParm);
    if (estimates.mean == nullptr || estimates.variance == nullptr) {
        train(handle, given, parameters, {}, settings);
        return;
    }
    run(handle,
        batch_norm::inference(given.mode, tensor(given.x_descriptor, "xDesc"),
                              tensor(given.y_descriptor, "yDesc"), parameters,
                              settings.activation.mode, estimates.spread),
        batch_norm::inference_call(
            {not_null(given.x, "x"), not_null(given.y, "y"), not_null(given.scale, "bnScale"),
             not_null(given.bias, "bnBias"), estimates.mean, estimates.variance},
            settings.epsilon, settings.activation));
}

}  // namespace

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
        infer(handle, {bn_mode, alpha, beta, xDesc, x, yDesc, y, bnScale, bnBias},
              Parameters::all(tensor(bnScaleBiasMeanVarDesc, "bnScaleBiasMeanVarDesc")),
              {estimatedMean, estimatedVariance}, {epsilon, 0});
    });
}

miopenStatus_t miopenBatchNormalizationForwardInference_V2(
    miopenHandle_t handle, miopenBatchNormMode_t bn_mode, void* alpha, void* beta,
    miopenTensorDescriptor_t xDesc, const void* x, miopenTensorDescriptor_t yDesc, void* y,
    miopenTensorDescriptor_t scaleDesc, miopenTensorDescriptor_t biasDesc,
    miopenTensorDescriptor_t estMeanDesc, miopenTensorDescriptor_t estVarianceDesc, void* bnScale,
    void* bnBias, void* estimatedMean, void* estimatedVariance, double epsilon) {
    return guard(__func__, [&] {
        infer(handle, {bn_mode, alpha, beta, xDesc, x, yDesc, y, bnScale, bnBias},
              {tensor(scaleDesc, "scaleDesc"), tensor(biasDesc, "biasDesc"),
               tensor(estMeanDesc, "estMeanDesc"), tensor(estVarianceDesc, "estVarianceDesc")},
              {estimatedMean, estimatedVariance}, {epsilon, 0});
    });
}

miopenStatus_t miopenBatchNormForwardInferenceActivation(
    miopenHandle_t handle, miopenBatchNormMode_t bn_mode, void* alpha, void* beta,
    miopenTensorDescriptor_t xDesc, const void* x, miopenTensorDescriptor_t yDesc, void* y,
    miopenTensorDescriptor_t scaleDesc, miopenTensorDescriptor_t biasDesc,
    miopenTensorDescriptor_t estMeanDesc, miopenTensorDescriptor_t estVarianceDesc, void* bnScale,
    void* bnBias, void* estimatedMean, void* estimatedVariance, double epsilon,
    miopenActivationDescriptor_t activDesc) {
    return guard(__func__, [&] {
        infer(handle, {bn_mode, alpha, beta, xDesc, x, yDesc, y, bnScale, bnBias},
              {tensor(scaleDesc, "scaleDesc"), tensor(biasDesc, "biasDesc"),
               tensor(estMeanDesc, "estMeanDesc"), tensor(estVarianceDesc, "estVarianceDesc")},
              {estimatedMean, estimatedVariance}, {epsilon, 0, function_of(activDesc)});
    });
}

miopenStatus_t miopenBatchNormalizationForwardInferenceInvVariance(
    miopenHandle_t handle, miopenBatchNormMode_t bn_mode, void* alpha, void* beta,
    miopenTensorDescriptor_t xDesc, const void* x, miopenTensorDescriptor_t yDesc, void* y,
    miopenTensorDescriptor_t scaleDesc, miopenTensorDescriptor_t biasDesc,
    miopenTensorDescriptor_t estMeanDesc, miopenTensorDescriptor_t estInvVarianceDesc,
    void* bnScale, void* bnBias, void* estimatedMean, void* estimatedInvVariance) {
    return guard(__func__, [&] {
        infer(
            handle, {bn_mode, alpha, beta, xDesc, x, yDesc, y, bnScale, bnBias},
            {tensor(scaleDesc, "scaleDesc"), tensor(biasDesc, "biasDesc"),
             tensor(estMeanDesc, "estMeanDesc"), tensor(estInvVarianceDesc, "estInvVarianceDesc")},
            {estimatedMean, estimatedInvVariance, Spread::inverse_deviation}, {default_epsilon, 0});
    });
}

miopenStatus_t miopenBatchNormForwardInferenceActivationInvVariance(
    miopenHandle_t handle, miopenBatchNormMode_t bn_mode, void* alpha, void* beta,
    miopenTensorDescriptor_t xDesc, const void* x, miopenTensorDescriptor_t yDesc, void* y,
    miopenTensorDescriptor_t scaleDesc, miopenTensorDescriptor_t biasDesc,
    miopenTensorDescriptor_t estMeanDesc, miopenTensorDescriptor_t estInvVarianceDesc,
    void* bnScale, void* bnBias, void* estimatedMean, void* estimatedInvVariance,
    miopenActivationDescriptor_t activDesc) {
    return guard(__func__, [&] {
        infer(
            handle, {bn_mode, alpha, beta, xDesc, x, yDesc, y, bnScale, bnBias},
            {tensor(scaleDesc, "scaleDesc"), tensor(biasDesc, "biasDesc"),
             tensor(estMeanDesc, "estMeanDesc"), tensor(estInvVarianceDesc, "estInvVarianceDesc")},
            {estimatedMean, estimatedInvVariance, Spread::inverse_deviation},
            {default_epsilon, 0, function_of(activDesc)});
    });
}

miopenStatus_t miopenBatchNormalizationForwardTraining(
    miopenHandle_t handle, miopenBatchNormMode_t bn_mode, void* alpha, void* beta,
    miopenTensorDescriptor_t xDesc, const void* x, miopenTensorDescriptor_t yDesc, void* y,
    miopenTensorDescriptor_t bnScaleBiasMeanVarDesc, void* bnScale, void* bnBias,
    double expAvgFactor, void* resultRunningMean, void* resultRunningVariance, double epsilon,
    void* resultSaveMean, void* resultSaveInvVariance) {
    return guard(__func__, [&] {
        train(handle, {bn_mode, alpha, beta, xDesc, x, yDesc, y, bnScale, bnBias},
              Parameters::all(tensor(bnScaleBiasMeanVarDesc, "bnScaleBiasMeanVarDesc")),
              {resultSaveMean, resultSaveInvVariance, resultRunningMean, resultRunningVariance,
               resultRunningMean, resultRunningVariance},
              {epsilon, expAvgFactor});
    });
}

miopenStatus_t miopenBatchNormalizationForwardTraining_V2(
    miopenHandle_t handle, miopenBatchNormMode_t bn_mode, void* alpha, void* beta,
    miopenTensorDescriptor_t xDesc, const void* x, miopenTensorDescriptor_t yDesc, void* y,
    miopenTensorDescriptor_t scaleDesc, miopenTensorDescriptor_t biasVarDesc,
    miopenTensorDescriptor_t savedMeanDesc, miopenTensorDescriptor_t savedVarDesc, void* bnScale,
    void* bnBias, double expAvgFactor, void* resultRunningMean, void* resultRunningVariance,
    double epsilon, void* resultSaveMean, void* resultSaveInvVariance) {
    return guard(__func__, [&] {
        train(handle, {bn_mode, alpha, beta, xDesc, x, yDesc, y, bnScale, bnBias},
              {tensor(scaleDesc, "scaleDesc"), tensor(biasVarDesc, "biasVarDesc"),
               tensor(savedMeanDesc, "savedMeanDesc"), tensor(savedVarDesc, "savedVarDesc")},
              {resultSaveMean, resultSaveInvVariance, resultRunningMean, resultRunningVariance,
               resultRunningMean, resultRunningVariance},
              {epsilon, expAvgFactor});
    });
}

miopenStatus_t miopenBatchNormalizationForwardTraining_V3(
    miopenHandle_t handle, miopenBatchNormMode_t bn_mode, void* alpha, void* beta,
    miopenTensorDescriptor_t xDesc, const void* x, miopenTensorDescriptor_t yDesc, void* y,
    miopenTensorDescriptor_t scaleDesc, miopenTensorDescriptor_t biasVarDesc,
    miopenTensorDescriptor_t savedMeanDesc, miopenTensorDescriptor_t savedVarDesc, void* bnScale,
    void* bnBias, double expAvgFactor, const void* prevResultRunningMean,
    const void* prevResultRunningVariance, void* nextResultRunningMean,
    void* nextResultRunningVariance, double epsilon, void* resultSaveMean,
    void* resultSaveInvVariance) {
    return guard(__func__, [&] {
        train(handle, {bn_mode, alpha, beta, xDesc, x, yDesc, y, bnScale, bnBias},
              {tensor(scaleDesc, "scaleDesc"), tensor(biasVarDesc, "biasVarDesc"),
               tensor(savedMeanDesc, "savedMeanDesc"), tensor(savedVarDesc, "savedVarDesc")},
              {resultSaveMean, resultSaveInvVariance, prevResultRunningMean,
               prevResultRunningVariance, nextResultRunningMean, nextResultRunningVariance},
              {epsilon, expAvgFactor});
    });
}

miopenStatus_t miopenBatchNormForwardTrainingActivation(
    miopenHandle_t handle, miopenBatchNormMode_t bn_mode, void* alpha, void* beta,
    miopenTensorDescriptor_t xDesc, const void* x, miopenTensorDescriptor_t yDesc, void* y,
    miopenTensorDescriptor_t scaleDesc, miopenTensorDescriptor_t biasVarDesc,
    miopenTensorDescriptor_t savedMeanDesc, miopenTensorDescriptor_t savedVarDesc, void* bnScale,
    void* bnBias, double expAvgFactor, void* resultRunningMean, void* resultRunningVariance,
    double epsilon, void* resultSaveMean, void* resultSaveInvVariance,
    miopenActivationDescriptor_t activDesc) {
    return guard(__func__, [&] {
        train(handle, {bn_mode, alpha, beta, xDesc, x, yDesc, y, bnScale, bnBias},
              {tensor(scaleDesc, "scaleDesc"), tensor(biasVarDesc, "biasVarDesc"),
               tensor(savedMeanDesc, "savedMeanDesc"), tensor(savedVarDesc, "savedVarDesc")},
              {resultSaveMean, resultSaveInvVariance, resultRunningMean, resultRunningVariance,
               resultRunningMean, resultRunningVariance},
              {epsilon, expAvgFactor, function_of(activDesc)});
    });
}

miopenStatus_t miopenBatchNormForwardTrainingActivation_V2(
    miopenHandle_t handle, miopenBatchNormMode_t bn_mode, void* alpha, void* beta,
    miopenTensorDescriptor_t xDesc, const void* x, miopenTensorDescriptor_t yDesc, void* y,
    miopenTensorDescriptor_t scaleDesc, miopenTensorDescriptor_t biasVarDesc,
    miopenTensorDescriptor_t savedMeanDesc, miopenTensorDescriptor_t savedVarDesc, void* bnScale,
    void* bnBias, double expAvgFactor, const void* prevResultRunningMean,
    const void* prevResultRunningVariance, void* nextResultRunningMean,
    void* nextResultRunningVariance, double epsilon, void* resultSaveMean,
    void* resultSaveInvVariance, miopenActivationDescriptor_t activDesc) {
    return guard(__func__, [&] {
        train(handle, {bn_mode, alpha, beta, xDesc, x, yDesc, y, bnScale, bnBias},
              {tensor(scaleDesc, "scaleDesc"), tensor(biasVarDesc, "biasVarDesc"),
               tensor(savedMeanDesc, "savedMeanDesc"), tensor(savedVarDesc, "savedVarDesc")},
              {resultSaveMean, resultSaveInvVariance, prevResultRunningMean,
               prevResultRunningVariance, nextResultRunningMean, nextResultRunningVariance},
              {epsilon, expAvgFactor, function_of(activDesc)});
    });
}

// Batch normalisation. The many entry points differ only in which arguments they spell out, so each
// gathers them for one of three functions.
#include <tandem/fusions.h>

#include "core/api/descriptors.hpp"
#include "core/api/handle.hpp"
#include "core/ops/batch_norm/problem.hpp"
#include "core/ops/batch_norm/statistics.hpp"

using namespace tandem;
using namespace tandem::api;
using batch_norm::Parameters;
using batch_norm::Settings;
using batch_norm::Spread;

namespace {

/// For the functions that take none, and yet must fall back on the batch's statistics.
constexpr double default_epsilon = 1e-5;

/// A null descriptor means no activation.
ActivationDescriptor function_of(miopenActivationDescriptor_t descriptor) {
    return descriptor != nullptr ? object(descriptor, "activDesc") : ActivationDescriptor{};
}

/// The descriptors of batch_norm::Parameters. Each gives its offset to all the buffers that it
/// describes.
struct Descriptors {
    miopenTensorDescriptor_t scale;
    miopenTensorDescriptor_t bias = scale;
    miopenTensorDescriptor_t mean = scale;
    miopenTensorDescriptor_t variance = scale;

    [[nodiscard]] Parameters tensors() const {
        return {tensor(scale, "the scale's descriptor"), tensor(bias, "the bias's descriptor"),
                tensor(mean, "the mean's descriptor"),
                tensor(variance, "the variance's descriptor")};
    }
};

struct Forward {
    miopenBatchNormMode_t mode;
    const void* alpha;
    const void* beta;
    Described x;
    Described y;
    const void* scale;
    const void* bias;
    Buffer residual = {};
    Buffer statistics = {};
    Buffer mask = {};
};

struct Estimates {
    const void* mean;
    const void* variance;
    Spread spread = Spread::variance;
};

struct Statistics {
    const void* saved_mean;
    const void* saved_inverse;
    const void* old_mean;
    const void* old_variance;
    const void* new_mean = old_mean;
    const void* new_variance = old_variance;
};

struct Backward {
    Described x;
    Described dy;
    Described dx;
    Buffer residual = {};
    Buffer residual_gradient = {};
    Buffer mask = {};
};

/// The buffer of a tensor that must differ from another in nothing but its offset.
Buffer buffer_like(const Described& given, std::string_view name, miopenTensorDescriptor_t model,
                   std::string_view model_name) {
    require(tensor(given.descriptor, name) == tensor(model, model_name),
            "{} must have the type, lengths and strides of {}", name, model_name);
    return buffer(given.descriptor, given.memory, name);
}

constexpr float one = 1;
constexpr float zero = 0;

/// What the backward pass reads and writes for each channel.
struct Channels {
    const void* scale;
    void* scale_gradient;
    void* bias_gradient;
    const void* saved_mean;
    const void* saved_inverse;
    const void* bias = nullptr;
};

void perform(miopenHandle_t handle, batch_norm::Problem problem, const batch_norm::Buffers& buffers,
             const Settings& settings) {
    problem.note_optional(buffers);
    if (problem.has_mask) {
        require(settings.activation.mode == miopenActivationRELU, "a mask needs ReLU");
        const Tensor& x = problem.x;
        require(
            x.element_space() == x.element_count() && (problem.is_backward || problem.output == x),
            "a mask needs x and y packed alike");
    }
    run(handle, problem, make_call(buffers, settings));
}

batch_norm::Buffers buffers_of(const Forward& given, const Descriptors& of,
                               const Statistics& statistics) {
    return {.x = buffer(given.x.descriptor, given.x.memory, "x"),
            .output = buffer(given.y.descriptor, given.y.memory, "y"),
            .scale = buffer(of.scale, given.scale, "bnScale"),
            .bias = buffer(of.bias, given.bias, "bnBias"),
            .saved_mean = optional_buffer(of.mean, statistics.saved_mean),
            .saved_inverse = optional_buffer(of.variance, statistics.saved_inverse),
            .old_mean = optional_buffer(of.mean, statistics.old_mean),
            .old_variance = optional_buffer(of.variance, statistics.old_variance),
            .new_mean = optional_buffer(of.mean, statistics.new_mean),
            .new_variance = optional_buffer(of.variance, statistics.new_variance),
            .residual = given.residual,
            .statistics = given.statistics,
            .mask = given.mask};
}

void train(miopenHandle_t handle, const Forward& given, const Descriptors& of,
           const Statistics& statistics, const Settings& settings) {
    require_plain_factors(given.alpha, given.beta, miopenStatusUnknownError);
    perform(handle,
            batch_norm::Problem::training(given.mode, tensor(given.x.descriptor, "xDesc"),
                                          tensor(given.y.descriptor, "yDesc"), of.tensors(),
                                          settings.activation.mode),
            buffers_of(given, of, statistics), settings);
}

void infer(miopenHandle_t handle, const Forward& given, const Descriptors& of,
           const Estimates& estimates, const Settings& settings) {
    require_plain_factors(given.alpha, given.beta, miopenStatusBadParm);
    if (estimates.mean == nullptr || estimates.variance == nullptr) {
        train(handle, given, of, {}, settings);
        return;
    }
    run(handle,
        batch_norm::inference(given.mode, tensor(given.x.descriptor, "xDesc"),
                              tensor(given.y.descriptor, "yDesc"), of.tensors(),
                              settings.activation.mode, estimates.spread),
        inference_call(buffers_of(given, of, {estimates.mean, estimates.variance}), settings));
}

/// `factors` are alpha and beta of the data, then of the parameters.
void differentiate(miopenHandle_t handle, const miopenBatchNormMode_t& mode,
                   std::array<const void*, 4> factors, const Backward& given,
                   const Channels& channels, const Descriptors& of, const Settings& settings) {
    require_plain_factors(factors[0], factors[1], miopenStatusBadParm, "DataDiff");
    require_plain_factors(factors[2], factors[3], miopenStatusBadParm, "ParamDiff");
    if (settings.activation.mode != miopenActivationPASTHRU) not_null(channels.bias, "bnBias");
    perform(handle,
            batch_norm::Problem::backward(
                mode, tensor(given.x.descriptor, "xDesc"), tensor(given.dy.descriptor, "dyDesc"),
                tensor(given.dx.descriptor, "dxDesc"), of.tensors(), settings.activation.mode),
            {.x = buffer(given.x.descriptor, given.x.memory, "x"),
             .output = buffer(given.dx.descriptor, given.dx.memory, "dx"),
             .dy = buffer(given.dy.descriptor, given.dy.memory, "dy"),
             .scale = buffer(of.scale, channels.scale, "bnScale"),
             .bias = optional_buffer(of.bias, channels.bias),
             .saved_mean = optional_buffer(of.mean, channels.saved_mean),
             .saved_inverse = optional_buffer(of.variance, channels.saved_inverse),
             .scale_gradient = buffer(of.bias, channels.scale_gradient, "resultBnScaleDiff"),
             .bias_gradient = buffer(of.bias, channels.bias_gradient, "resultBnBiasDiff"),
             .residual = given.residual,
             .residual_gradient = given.residual_gradient,
             .mask = given.mask},
            settings);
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
        infer(handle, {bn_mode, alpha, beta, {xDesc, x}, {yDesc, y}, bnScale, bnBias},
              {bnScaleBiasMeanVarDesc}, {estimatedMean, estimatedVariance}, {epsilon, 0});
    });
}

miopenStatus_t miopenBatchNormalizationForwardInference_V2(
    miopenHandle_t handle, miopenBatchNormMode_t bn_mode, void* alpha, void* beta,
    miopenTensorDescriptor_t xDesc, const void* x, miopenTensorDescriptor_t yDesc, void* y,
    miopenTensorDescriptor_t scaleDesc, miopenTensorDescriptor_t biasDesc,
    miopenTensorDescriptor_t estMeanDesc, miopenTensorDescriptor_t estVarianceDesc, void* bnScale,
    void* bnBias, void* estimatedMean, void* estimatedVariance, double epsilon) {
    return guard(__func__, [&] {
        infer(handle, {bn_mode, alpha, beta, {xDesc, x}, {yDesc, y}, bnScale, bnBias},
              {scaleDesc, biasDesc, estMeanDesc, estVarianceDesc},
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
        infer(handle, {bn_mode, alpha, beta, {xDesc, x}, {yDesc, y}, bnScale, bnBias},
              {scaleDesc, biasDesc, estMeanDesc, estVarianceDesc},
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
        infer(handle, {bn_mode, alpha, beta, {xDesc, x}, {yDesc, y}, bnScale, bnBias},
              {scaleDesc, biasDesc, estMeanDesc, estInvVarianceDesc},
              {estimatedMean, estimatedInvVariance, Spread::inverse_deviation},
              {default_epsilon, 0});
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
        infer(handle, {bn_mode, alpha, beta, {xDesc, x}, {yDesc, y}, bnScale, bnBias},
              {scaleDesc, biasDesc, estMeanDesc, estInvVarianceDesc},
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
        train(handle, {bn_mode, alpha, beta, {xDesc, x}, {yDesc, y}, bnScale, bnBias},
              {bnScaleBiasMeanVarDesc},
              {resultSaveMean, resultSaveInvVariance, resultRunningMean, resultRunningVariance},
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
        train(handle, {bn_mode, alpha, beta, {xDesc, x}, {yDesc, y}, bnScale, bnBias},
              {scaleDesc, biasVarDesc, savedMeanDesc, savedVarDesc},
              {resultSaveMean, resultSaveInvVariance, resultRunningMean, resultRunningVariance},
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
        train(handle, {bn_mode, alpha, beta, {xDesc, x}, {yDesc, y}, bnScale, bnBias},
              {scaleDesc, biasVarDesc, savedMeanDesc, savedVarDesc},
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
        train(handle, {bn_mode, alpha, beta, {xDesc, x}, {yDesc, y}, bnScale, bnBias},
              {scaleDesc, biasVarDesc, savedMeanDesc, savedVarDesc},
              {resultSaveMean, resultSaveInvVariance, resultRunningMean, resultRunningVariance},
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
        train(handle, {bn_mode, alpha, beta, {xDesc, x}, {yDesc, y}, bnScale, bnBias},
              {scaleDesc, biasVarDesc, savedMeanDesc, savedVarDesc},
              {resultSaveMean, resultSaveInvVariance, prevResultRunningMean,
               prevResultRunningVariance, nextResultRunningMean, nextResultRunningVariance},
              {epsilon, expAvgFactor, function_of(activDesc)});
    });
}

miopenStatus_t miopenBatchNormalizationBackward(
    miopenHandle_t handle, miopenBatchNormMode_t bn_mode, const void* alphaDataDiff,
    const void* betaDataDiff, const void* alphaParamDiff, const void* betaParamDiff,
    miopenTensorDescriptor_t xDesc, const void* x, miopenTensorDescriptor_t dyDesc, const void* dy,
    miopenTensorDescriptor_t dxDesc, void* dx, miopenTensorDescriptor_t bnScaleBiasDiffDesc,
    const void* bnScale, void* resultBnScaleDiff, void* resultBnBiasDiff, double epsilon,
    const void* savedMean, const void* savedInvVariance) {
    return guard(__func__, [&] {
        differentiate(handle, bn_mode, {alphaDataDiff, betaDataDiff, alphaParamDiff, betaParamDiff},
                      {{xDesc, x}, {dyDesc, dy}, {dxDesc, dx}},
                      {bnScale, resultBnScaleDiff, resultBnBiasDiff, savedMean, savedInvVariance},
                      {bnScaleBiasDiffDesc}, {epsilon, 0});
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
        differentiate(handle, bn_mode, {alphaDataDiff, betaDataDiff, alphaParamDiff, betaParamDiff},
                      {{xDesc, x}, {dyDesc, dy}, {dxDesc, dx}},
                      {bnScale, resultBnScaleDiff, resultBnBiasDiff, savedMean, savedInvVariance},
                      {scaleDesc, biasDesc, savedMeanDesc, savedVarDesc}, {epsilon, 0});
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
        differentiate(
            handle, bn_mode, {alphaDataDiff, betaDataDiff, alphaParamDiff, betaParamDiff},
            {{xDesc, x}, {dyDesc, dy}, {dxDesc, dx}},
            {bnScale, resultBnScaleDiff, resultBnBiasDiff, savedMean, savedInvVariance, bnBias},
            {scaleDesc, biasDesc, savedMeanDesc, savedVarianceDesc},
            {epsilon, 0, function_of(activDesc)});
    });
}

miopenStatus_t tandemBatchNormInferenceSaving(
    miopenHandle_t handle, miopenBatchNormMode_t mode, miopenTensorDescriptor_t xDesc,
    const void* x, miopenTensorDescriptor_t yDesc, void* y, miopenTensorDescriptor_t scaleDesc,
    miopenTensorDescriptor_t biasDesc, miopenTensorDescriptor_t meanDesc,
    miopenTensorDescriptor_t varianceDesc, const void* scale, const void* bias,
    const void* estimatedMean, const void* estimatedVariance, double epsilon, void* savedMean,
    void* savedInvVariance, miopenActivationDescriptor_t activDesc) {
    return guard(__func__, [&] {
        const Descriptors of{scaleDesc, biasDesc, meanDesc, varianceDesc};
        const Parameters parameters = of.tensors();
        const Settings settings{epsilon, 0, function_of(activDesc)};
        elementwise::Problem problem =
            batch_norm::inference(mode, tensor(xDesc, "xDesc"), tensor(yDesc, "yDesc"), parameters,
                                  settings.activation.mode);
        require(parameters.mean.is_packed() && parameters.variance.is_packed(),
                "the mean and the variance must have no gaps");
        problem.saves_estimates = true;

        const Statistics estimates{not_null(estimatedMean, "estimatedMean"),
                                   not_null(estimatedVariance, "estimatedVariance")};
        Call call = inference_call(
            buffers_of({mode, &one, &zero, {xDesc, x}, {yDesc, y}, scale, bias}, of, estimates),
            settings);
        call.buffers[elementwise::Problem::saved_mean_slot] =
            buffer(meanDesc, savedMean, "savedMean");
        call.buffers[elementwise::Problem::saved_inverse_slot] =
            buffer(varianceDesc, savedInvVariance, "savedInvVariance");
        run(handle, problem, call);
    });
}

miopenStatus_t tandemBatchNormAddForward(
    miopenHandle_t handle, miopenBatchNormMode_t mode, miopenTensorDescriptor_t xDesc,
    const void* x, miopenTensorDescriptor_t residualDesc, const void* residual,
    miopenTensorDescriptor_t statisticsDesc, const void* statistics, miopenTensorDescriptor_t yDesc,
    void* y, miopenTensorDescriptor_t scaleDesc, miopenTensorDescriptor_t biasDesc,
    miopenTensorDescriptor_t meanDesc, miopenTensorDescriptor_t varianceDesc, const void* scale,
    const void* bias, double expAvgFactor, void* runningMean, void* runningVariance, double epsilon,
    void* savedMean, void* savedInvVariance, miopenActivationDescriptor_t activDesc, void* mask) {
    return guard(__func__, [&] {
        Forward given{mode, &one, &zero, {xDesc, x}, {yDesc, y}, scale, bias};
        given.mask = mask;
        if (residualDesc != nullptr || residual != nullptr)
            given.residual = buffer_like({residualDesc, residual}, "residual", xDesc, "x");
        if (statisticsDesc != nullptr || statistics != nullptr) {
            require(mode == miopenBNSpatial, "given statistics need the spatial mode");
            batch_norm::require_statistics_of(tensor(xDesc, "xDesc"),
                                              tensor(statisticsDesc, "statisticsDesc"));
            given.statistics = buffer(statisticsDesc, statistics, "statistics");
        }
        train(handle, given, {scaleDesc, biasDesc, meanDesc, varianceDesc},
              {savedMean, savedInvVariance, runningMean, runningVariance},
              {epsilon, expAvgFactor, function_of(activDesc)});
    });
}

miopenStatus_t tandemBatchNormAddBackward(
    miopenHandle_t handle, miopenBatchNormMode_t mode, miopenTensorDescriptor_t xDesc,
    const void* x, miopenTensorDescriptor_t residualDesc, const void* residual,
    miopenTensorDescriptor_t dyDesc, const void* dy, miopenTensorDescriptor_t dxDesc, void* dx,
    miopenTensorDescriptor_t dResidualDesc, void* dResidual, miopenTensorDescriptor_t scaleDesc,
    miopenTensorDescriptor_t biasDesc, miopenTensorDescriptor_t meanDesc,
    miopenTensorDescriptor_t varianceDesc, const void* scale, const void* bias, void* dScale,
    void* dBias, double epsilon, const void* savedMean, const void* savedInvVariance,
    miopenActivationDescriptor_t activDesc, const void* mask) {
    return guard(__func__, [&] {
        differentiate(
            handle, mode, {&one, &zero, &one, &zero},
            {{xDesc, x},
             {dyDesc, dy},
             {dxDesc, dx},
             mask != nullptr ? Buffer()
                             : buffer_like({residualDesc, residual}, "residual", xDesc, "x"),
             buffer_like({dResidualDesc, dResidual}, "dResidual", dyDesc, "dy"),
             mask},
            {scale, dScale, dBias, savedMean, savedInvVariance, bias},
            {scaleDesc, biasDesc, meanDesc, varianceDesc}, {epsilon, 0, function_of(activDesc)});
    });
}

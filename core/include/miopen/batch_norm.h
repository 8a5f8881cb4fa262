/** @file
 * Batch normalisation. */
#pragma once

#include <miopen/activation.h>
#include <miopen/types.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Which elements share a mean and a variance. */
typedef enum {
    miopenBNPerActivation = 0, /**< Those of one channel and position. */
    miopenBNSpatial = 1,       /**< Those of one channel. */
} miopenBatchNormMode_t;

/** Describes the parameters and statistics that go with x: packed floats, with length 1 on each
 * axis that the mode averages over. */
MIOPEN_EXPORT miopenStatus_t miopenDeriveBNTensorDescriptor(miopenTensorDescriptor_t derivedBnDesc,
                                                            miopenTensorDescriptor_t xDesc,
                                                            miopenBatchNormMode_t bn_mode);

/** y = scale * (x - mean) / sqrt(variance + epsilon) + bias. The factors alpha and beta are host
 * floats. If either estimate is null, the batch's own statistics are used. */
MIOPEN_EXPORT miopenStatus_t miopenBatchNormalizationForwardInference(
    miopenHandle_t handle, miopenBatchNormMode_t bn_mode, void* alpha, void* beta,
    miopenTensorDescriptor_t xDesc, const void* x, miopenTensorDescriptor_t yDesc, void* y,
    miopenTensorDescriptor_t bnScaleBiasMeanVarDesc, void* bnScale, void* bnBias,
    void* estimatedMean, void* estimatedVariance, double epsilon);

/** The same, with a descriptor, and so a type, for each parameter. */
MIOPEN_EXPORT miopenStatus_t miopenBatchNormalizationForwardInference_V2(
    miopenHandle_t handle, miopenBatchNormMode_t bn_mode, void* alpha, void* beta,
    miopenTensorDescriptor_t xDesc, const void* x, miopenTensorDescriptor_t yDesc, void* y,
    miopenTensorDescriptor_t scaleDesc, miopenTensorDescriptor_t biasDesc,
    miopenTensorDescriptor_t estMeanDesc, miopenTensorDescriptor_t estVarianceDesc, void* bnScale,
    void* bnBias, void* estimatedMean, void* estimatedVariance, double epsilon);

/** The same, followed by an activation. A null descriptor means none. */
MIOPEN_EXPORT miopenStatus_t miopenBatchNormForwardInferenceActivation(
    miopenHandle_t handle, miopenBatchNormMode_t bn_mode, void* alpha, void* beta,
    miopenTensorDescriptor_t xDesc, const void* x, miopenTensorDescriptor_t yDesc, void* y,
    miopenTensorDescriptor_t scaleDesc, miopenTensorDescriptor_t biasDesc,
    miopenTensorDescriptor_t estMeanDesc, miopenTensorDescriptor_t estVarianceDesc, void* bnScale,
    void* bnBias, void* estimatedMean, void* estimatedVariance, double epsilon,
    miopenActivationDescriptor_t activDesc);

/** y = scale * (x - mean) * estimatedInvVariance + bias, where that is the inverse deviation which
 * training saves. If either estimate is null, the batch's own statistics are used, with an epsilon
 * of 1e-5. */
MIOPEN_EXPORT miopenStatus_t miopenBatchNormalizationForwardInferenceInvVariance(
    miopenHandle_t handle, miopenBatchNormMode_t bn_mode, void* alpha, void* beta,
    miopenTensorDescriptor_t xDesc, const void* x, miopenTensorDescriptor_t yDesc, void* y,
    miopenTensorDescriptor_t scaleDesc, miopenTensorDescriptor_t biasDesc,
    miopenTensorDescriptor_t estMeanDesc, miopenTensorDescriptor_t estInvVarianceDesc,
    void* bnScale, void* bnBias, void* estimatedMean, void* estimatedInvVariance);

/** The same, followed by an activation. A null descriptor means none. */
MIOPEN_EXPORT miopenStatus_t miopenBatchNormForwardInferenceActivationInvVariance(
    miopenHandle_t handle, miopenBatchNormMode_t bn_mode, void* alpha, void* beta,
    miopenTensorDescriptor_t xDesc, const void* x, miopenTensorDescriptor_t yDesc, void* y,
    miopenTensorDescriptor_t scaleDesc, miopenTensorDescriptor_t biasDesc,
    miopenTensorDescriptor_t estMeanDesc, miopenTensorDescriptor_t estInvVarianceDesc,
    void* bnScale, void* bnBias, void* estimatedMean, void* estimatedInvVariance,
    miopenActivationDescriptor_t activDesc);

/** Normalises x by its own mean and variance. It saves the mean and 1 / sqrt(variance + epsilon),
 * and moves the running statistics by expAvgFactor of the way to the mean and the unbiased
 * variance. Either pair is left out if one of its pointers is null. */
MIOPEN_EXPORT miopenStatus_t miopenBatchNormalizationForwardTraining(
    miopenHandle_t handle, miopenBatchNormMode_t bn_mode, void* alpha, void* beta,
    miopenTensorDescriptor_t xDesc, const void* x, miopenTensorDescriptor_t yDesc, void* y,
    miopenTensorDescriptor_t bnScaleBiasMeanVarDesc, void* bnScale, void* bnBias,
    double expAvgFactor, void* resultRunningMean, void* resultRunningVariance, double epsilon,
    void* resultSaveMean, void* resultSaveInvVariance);

/** The same, with a descriptor for each parameter. Those of the saved statistics describe the
 * running ones too. */
MIOPEN_EXPORT miopenStatus_t miopenBatchNormalizationForwardTraining_V2(
    miopenHandle_t handle, miopenBatchNormMode_t bn_mode, void* alpha, void* beta,
    miopenTensorDescriptor_t xDesc, const void* x, miopenTensorDescriptor_t yDesc, void* y,
    miopenTensorDescriptor_t scaleDesc, miopenTensorDescriptor_t biasVarDesc,
    miopenTensorDescriptor_t savedMeanDesc, miopenTensorDescriptor_t savedVarDesc, void* bnScale,
    void* bnBias, double expAvgFactor, void* resultRunningMean, void* resultRunningVariance,
    double epsilon, void* resultSaveMean, void* resultSaveInvVariance);

/** The same, but it reads the running statistics from one pair of buffers and writes them to
 * another, which may be the same. */
MIOPEN_EXPORT miopenStatus_t miopenBatchNormalizationForwardTraining_V3(
    miopenHandle_t handle, miopenBatchNormMode_t bn_mode, void* alpha, void* beta,
    miopenTensorDescriptor_t xDesc, const void* x, miopenTensorDescriptor_t yDesc, void* y,
    miopenTensorDescriptor_t scaleDesc, miopenTensorDescriptor_t biasVarDesc,
    miopenTensorDescriptor_t savedMeanDesc, miopenTensorDescriptor_t savedVarDesc, void* bnScale,
    void* bnBias, double expAvgFactor, const void* prevResultRunningMean,
    const void* prevResultRunningVariance, void* nextResultRunningMean,
    void* nextResultRunningVariance, double epsilon, void* resultSaveMean,
    void* resultSaveInvVariance);

/** Training as in V2, followed by an activation. A null descriptor means none. */
MIOPEN_EXPORT miopenStatus_t miopenBatchNormForwardTrainingActivation(
    miopenHandle_t handle, miopenBatchNormMode_t bn_mode, void* alpha, void* beta,
    miopenTensorDescriptor_t xDesc, const void* x, miopenTensorDescriptor_t yDesc, void* y,
    miopenTensorDescriptor_t scaleDesc, miopenTensorDescriptor_t biasVarDesc,
    miopenTensorDescriptor_t savedMeanDesc, miopenTensorDescriptor_t savedVarDesc, void* bnScale,
    void* bnBias, double expAvgFactor, void* resultRunningMean, void* resultRunningVariance,
    double epsilon, void* resultSaveMean, void* resultSaveInvVariance,
    miopenActivationDescriptor_t activDesc);

/** Training as in V3, followed by an activation. A null descriptor means none. */
MIOPEN_EXPORT miopenStatus_t miopenBatchNormForwardTrainingActivation_V2(
    miopenHandle_t handle, miopenBatchNormMode_t bn_mode, void* alpha, void* beta,
    miopenTensorDescriptor_t xDesc, const void* x, miopenTensorDescriptor_t yDesc, void* y,
    miopenTensorDescriptor_t scaleDesc, miopenTensorDescriptor_t biasVarDesc,
    miopenTensorDescriptor_t savedMeanDesc, miopenTensorDescriptor_t savedVarDesc, void* bnScale,
    void* bnBias, double expAvgFactor, const void* prevResultRunningMean,
    const void* prevResultRunningVariance, void* nextResultRunningMean,
    void* nextResultRunningVariance, double epsilon, void* resultSaveMean,
    void* resultSaveInvVariance, miopenActivationDescriptor_t activDesc);

/** Overwrites dx and the gradients of the scale and the bias. If either saved statistic is null,
 * both are computed from x and epsilon. */
MIOPEN_EXPORT miopenStatus_t miopenBatchNormalizationBackward(
    miopenHandle_t handle, miopenBatchNormMode_t bn_mode, const void* alphaDataDiff,
    const void* betaDataDiff, const void* alphaParamDiff, const void* betaParamDiff,
    miopenTensorDescriptor_t xDesc, const void* x, miopenTensorDescriptor_t dyDesc, const void* dy,
    miopenTensorDescriptor_t dxDesc, void* dx, miopenTensorDescriptor_t bnScaleBiasDiffDesc,
    const void* bnScale, void* resultBnScaleDiff, void* resultBnBiasDiff, double epsilon,
    const void* savedMean, const void* savedInvVariance);

/** The same, with a descriptor for each parameter. That of the bias describes both gradients. */
MIOPEN_EXPORT miopenStatus_t miopenBatchNormalizationBackward_V2(
    miopenHandle_t handle, miopenBatchNormMode_t bn_mode, const void* alphaDataDiff,
    const void* betaDataDiff, const void* alphaParamDiff, const void* betaParamDiff,
    miopenTensorDescriptor_t xDesc, const void* x, miopenTensorDescriptor_t dyDesc, const void* dy,
    miopenTensorDescriptor_t dxDesc, void* dx, miopenTensorDescriptor_t scaleDesc,
    miopenTensorDescriptor_t biasDesc, miopenTensorDescriptor_t savedMeanDesc,
    miopenTensorDescriptor_t savedVarDesc, const void* bnScale, void* resultBnScaleDiff,
    void* resultBnBiasDiff, double epsilon, const void* savedMean, const void* savedInvVariance);

/** The same for a batch norm that an activation followed. It needs the bias, to compute the
 * activation's input again. A null descriptor means no activation. */
MIOPEN_EXPORT miopenStatus_t miopenBatchNormBackwardActivation(
    miopenHandle_t handle, miopenBatchNormMode_t bn_mode, const void* alphaDataDiff,
    const void* betaDataDiff, const void* alphaParamDiff, const void* betaParamDiff,
    miopenTensorDescriptor_t xDesc, const void* x, miopenTensorDescriptor_t dyDesc, const void* dy,
    miopenTensorDescriptor_t dxDesc, void* dx, miopenTensorDescriptor_t scaleDesc,
    miopenTensorDescriptor_t biasDesc, miopenTensorDescriptor_t savedMeanDesc,
    miopenTensorDescriptor_t savedVarianceDesc, const void* bnScale, const void* bnBias,
    void* resultBnScaleDiff, void* resultBnBiasDiff, double epsilon, const void* savedMean,
    const void* savedInvVariance, miopenActivationDescriptor_t activDesc);

#ifdef __cplusplus
}
#endif

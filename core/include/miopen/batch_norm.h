/** @file
 * Batch normalisation. */
#pragma once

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

#ifdef __cplusplus
}
#endif

/** @file
 * Steps of training that MIOpen's API would take in several calls, each with a pass over memory.
 * Programs include tandem/tandem.h, which includes this. */
#pragma once

#include <miopen/api.h>

#ifdef __cplusplus
extern "C" {
#endif

/** y = convolution + bias, and y's statistics, which spare a batch norm one of its two passes. The
 * other parameters are those of miopenConvolutionForward, whose workspace serves here too.
 * @param bias Has a value for each of y's channels. It and its descriptor may be null.
 * @param statisticsDesc Is packed, has y's lengths but 2 images of one position, and is fp32, or
 * fp64 if y is. The first image gets each channel's mean, and the second its standard deviation,
 * without Bessel's correction. Both are of y as it is stored. */
MIOPEN_EXPORT miopenStatus_t tandemConvolutionForwardStatistics(
    miopenHandle_t handle, miopenTensorDescriptor_t xDesc, const void* x,
    miopenTensorDescriptor_t wDesc, const void* w, miopenConvolutionDescriptor_t convDesc,
    miopenTensorDescriptor_t biasDesc, const void* bias, miopenTensorDescriptor_t yDesc, void* y,
    miopenTensorDescriptor_t statisticsDesc, void* statistics, void* workSpace,
    size_t workSpaceSize);

/** miopenBatchNormForwardInferenceActivation, which also writes what training would have saved if
 * the estimates were the batch's statistics. PyTorch's `native_batch_norm` has these results.
 * No output may overlap an input.
 * @param meanDesc Has no gaps, and describes savedMean too, which gets the estimated mean.
 * @param varianceDesc Has no gaps, and describes savedInvVariance too, which gets
 * 1 / sqrt(estimated variance + epsilon). */
MIOPEN_EXPORT miopenStatus_t tandemBatchNormInferenceSaving(
    miopenHandle_t handle, miopenBatchNormMode_t mode, miopenTensorDescriptor_t xDesc,
    const void* x, miopenTensorDescriptor_t yDesc, void* y, miopenTensorDescriptor_t scaleDesc,
    miopenTensorDescriptor_t biasDesc, miopenTensorDescriptor_t meanDesc,
    miopenTensorDescriptor_t varianceDesc, const void* scale, const void* bias,
    const void* estimatedMean, const void* estimatedVariance, double epsilon, void* savedMean,
    void* savedInvVariance, miopenActivationDescriptor_t activDesc);

/** y = activation(batch norm of x + residual), as at the end of a residual block. The other
 * parameters are those of miopenBatchNormForwardTrainingActivation.
 * @param residualDesc Has the type, lengths and strides of x. y may be x or the residual. Without
 * a residual, it and its descriptor are null.
 * @param statisticsDesc Is null, or describes x's statistics as tandemConvolutionForwardStatistics
 * gives them, which the call then takes on trust. The mode must be spatial.
 * @param mask Is null, or has (elements + 7) / 8 bytes. It gets a bit for each element of y that is
 * not zero, in the order of memory and from each byte's lowest bit. It needs ReLU, and x and y
 * packed alike. */
MIOPEN_EXPORT miopenStatus_t tandemBatchNormAddForward(
    miopenHandle_t handle, miopenBatchNormMode_t mode, miopenTensorDescriptor_t xDesc,
    const void* x, miopenTensorDescriptor_t residualDesc, const void* residual,
    miopenTensorDescriptor_t statisticsDesc, const void* statistics, miopenTensorDescriptor_t yDesc,
    void* y, miopenTensorDescriptor_t scaleDesc, miopenTensorDescriptor_t biasDesc,
    miopenTensorDescriptor_t meanDesc, miopenTensorDescriptor_t varianceDesc, const void* scale,
    const void* bias, double expAvgFactor, void* runningMean, void* runningVariance, double epsilon,
    void* savedMean, void* savedInvVariance, miopenActivationDescriptor_t activDesc, void* mask);

/** The gradients of tandemBatchNormAddForward. The other parameters are those of
 * miopenBatchNormBackwardActivation. dx is computed from dResidual as it is stored.
 * @param dResidualDesc Has the type, lengths and strides of dy. Each of dx and dResidual may be dy
 * or the residual, but neither may be x.
 * @param mask Is null, or that of a forward pass whose x had the same strides. The residual is then
 * not read, and may be null. */
MIOPEN_EXPORT miopenStatus_t tandemBatchNormAddBackward(
    miopenHandle_t handle, miopenBatchNormMode_t mode, miopenTensorDescriptor_t xDesc,
    const void* x, miopenTensorDescriptor_t residualDesc, const void* residual,
    miopenTensorDescriptor_t dyDesc, const void* dy, miopenTensorDescriptor_t dxDesc, void* dx,
    miopenTensorDescriptor_t dResidualDesc, void* dResidual, miopenTensorDescriptor_t scaleDesc,
    miopenTensorDescriptor_t biasDesc, miopenTensorDescriptor_t meanDesc,
    miopenTensorDescriptor_t varianceDesc, const void* scale, const void* bias, void* dScale,
    void* dBias, double epsilon, const void* savedMean, const void* savedInvVariance,
    miopenActivationDescriptor_t activDesc, const void* mask);

#ifdef __cplusplus
}
#endif

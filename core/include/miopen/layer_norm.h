/** @file
 * The norms that take their statistics from one sample: layer, group and T5 (root mean square).
 *
 * Data may have any strides. Weights and statistics are packed, with any lengths that give the
 * right count, and are fp32, fp16 or bf16 whatever the data is. The weight and bias share a type,
 * as do mean and rstd. An optional buffer may be null, and then its descriptor may be too.
 *
 * In fp16, an rstd above 65,504 is kept as -rstd / 65,536, which the gradients read back. */
#pragma once

#include <miopen/types.h>

#ifdef __cplusplus
extern "C" {
#endif

/** @{ */

/** Each function takes one pair. With the first of a pair, no weight or bias is read. */
typedef enum {
    MIOPEN_ELEMENTWISE_AFFINE = 0,
    MIOPEN_WEIGHT_BIAS = 1,
    MIOPEN_ELEMENTWISE_AFFINE_FUSED_ADD = 2,
    MIOPEN_WEIGHT_BIAS_FUSED_ADD = 3,
    MIOPEN_ELEMENTWISE_AFFINE_T5 = 4,
    MIOPEN_WEIGHT_BIAS_T5 = 5,
} miopenNormMode_t;

/** y = weight * (x - mean) * rstd + bias over the axes from `normalized_dim` on, where rstd is
 * 1 / sqrt(variance + epsilon). The two statistics are optional. */
MIOPEN_EXPORT miopenStatus_t miopenLayerNormForward(
    miopenHandle_t handle, miopenNormMode_t mode, miopenTensorDescriptor_t xDesc, const void* x,
    miopenTensorDescriptor_t weightDesc, const void* weight, miopenTensorDescriptor_t biasDesc,
    const void* bias, float epsilon, int32_t normalized_dim, miopenTensorDescriptor_t yDesc,
    void* y, miopenTensorDescriptor_t meanDesc, void* mean, miopenTensorDescriptor_t rstdDesc,
    void* rstd);

/** The layer norm of x + x2. */
MIOPEN_EXPORT miopenStatus_t miopenAddLayerNormForward(
    miopenHandle_t handle, miopenNormMode_t mode, miopenTensorDescriptor_t xDesc, const void* x,
    miopenTensorDescriptor_t x2Desc, const void* x2, miopenTensorDescriptor_t weightDesc,
    const void* weight, miopenTensorDescriptor_t biasDesc, const void* bias, float epsilon,
    int32_t normalized_dim, miopenTensorDescriptor_t yDesc, void* y,
    miopenTensorDescriptor_t meanDesc, void* mean, miopenTensorDescriptor_t rstdDesc, void* rstd);

/** The same formula over each group of an image's channels, with a weight and bias a channel.
 * The rank of x is 2 to 7. */
MIOPEN_EXPORT miopenStatus_t miopenGroupNormForward(
    miopenHandle_t handle, miopenNormMode_t mode, miopenTensorDescriptor_t xDesc, const void* x,
    miopenTensorDescriptor_t weightDesc, const void* weight, miopenTensorDescriptor_t biasDesc,
    const void* bias, uint64_t num_groups, float epsilon, miopenTensorDescriptor_t yDesc, void* y,
    miopenTensorDescriptor_t meanDesc, void* mean, miopenTensorDescriptor_t rstdDesc, void* rstd);

/** y = weight * x * rstd over the last axis, where rstd is 1 / sqrt(mean(x^2) + epsilon). */
MIOPEN_EXPORT miopenStatus_t miopenT5LayerNormForward(
    miopenHandle_t handle, miopenNormMode_t mode, miopenTensorDescriptor_t xDesc, const void* x,
    miopenTensorDescriptor_t weightDesc, const void* weight, float epsilon,
    miopenTensorDescriptor_t yDesc, void* y, miopenTensorDescriptor_t rstdDesc, void* rstd);

/** Gives the workspace of miopenLayerNormBackward, which is 0 unless rows are very long. */
MIOPEN_EXPORT miopenStatus_t miopenGetLayerNormBackwardWorkspaceSize(
    miopenHandle_t handle, miopenNormMode_t mode, miopenTensorDescriptor_t dyDesc,
    miopenTensorDescriptor_t xDesc, miopenTensorDescriptor_t weightDesc,
    miopenTensorDescriptor_t meanDesc, miopenTensorDescriptor_t rstdDesc, int32_t normalized_dim,
    miopenTensorDescriptor_t dxDesc, miopenTensorDescriptor_t dwDesc,
    miopenTensorDescriptor_t dbDesc, size_t* sizeInBytes);

/** Overwrites dx, and the optional dw and db, with the gradients of a layer norm. */
MIOPEN_EXPORT miopenStatus_t miopenLayerNormBackward(
    miopenHandle_t handle, miopenNormMode_t mode, void* workspace, size_t workspaceSizeInBytes,
    miopenTensorDescriptor_t dyDesc, const void* dy, miopenTensorDescriptor_t xDesc, const void* x,
    miopenTensorDescriptor_t weightDesc, const void* weight, miopenTensorDescriptor_t meanDesc,
    const void* mean, miopenTensorDescriptor_t rstdDesc, const void* rstd, int32_t normalized_dim,
    miopenTensorDescriptor_t dxDesc, void* dx, miopenTensorDescriptor_t dwDesc, void* dw,
    miopenTensorDescriptor_t dbDesc, void* db);

/** Gives the workspace of miopenT5LayerNormBackward. */
MIOPEN_EXPORT miopenStatus_t miopenGetT5LayerNormBackwardWorkspaceSize(
    miopenHandle_t handle, miopenNormMode_t mode, miopenTensorDescriptor_t dyDesc,
    miopenTensorDescriptor_t xDesc, miopenTensorDescriptor_t weightDesc,
    miopenTensorDescriptor_t rstdDesc, miopenTensorDescriptor_t dxDesc,
    miopenTensorDescriptor_t dwDesc, size_t* sizeInBytes);

/** Overwrites dx, and the optional dw, with the gradients of a T5 norm. */
MIOPEN_EXPORT miopenStatus_t miopenT5LayerNormBackward(
    miopenHandle_t handle, miopenNormMode_t mode, void* workspace, size_t workspaceSizeInBytes,
    miopenTensorDescriptor_t dyDesc, const void* dy, miopenTensorDescriptor_t xDesc, const void* x,
    miopenTensorDescriptor_t weightDesc, const void* weight, miopenTensorDescriptor_t rstdDesc,
    const void* rstd, miopenTensorDescriptor_t dxDesc, void* dx, miopenTensorDescriptor_t dwDesc,
    void* dw);

/** @} */

#ifdef __cplusplus
}
#endif

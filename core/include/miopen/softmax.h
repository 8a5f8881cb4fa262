/** @file
 * Softmax and its logarithm. */
#pragma once

#include <miopen/types.h>

#ifdef __cplusplus
extern "C" {
#endif

/** The options of a softmax, for a Find 2.0 problem. */
MIOPEN_DECLARE_OBJECT(miopenSoftmaxDescriptor)

/** The function, and how it is computed. */
typedef enum {
    MIOPEN_SOFTMAX_FAST = 0,     /**< e^x over its sum, for any input. */
    MIOPEN_SOFTMAX_ACCURATE = 1, /**< The same, by the same kernels. */
    MIOPEN_SOFTMAX_LOG = 2,      /**< Its logarithm. */
} miopenSoftmaxAlgorithm_t;

/** Which elements sum to one. */
typedef enum {
    MIOPEN_SOFTMAX_MODE_INSTANCE = 0, /**< All those of one image. */
    MIOPEN_SOFTMAX_MODE_CHANNEL = 1,  /**< The channels of one position. */
} miopenSoftmaxMode_t;

/** miopenSoftmaxForward_V2 with the accurate algorithm, over channels. */
MIOPEN_EXPORT miopenStatus_t miopenSoftmaxForward(miopenHandle_t handle, const void* alpha,
                                                  miopenTensorDescriptor_t xDesc, const void* x,
                                                  const void* beta, miopenTensorDescriptor_t yDesc,
                                                  void* y);

/** y = alpha * softmax(x) + beta * y. The factors are host floats. */
MIOPEN_EXPORT miopenStatus_t miopenSoftmaxForward_V2(miopenHandle_t handle, const void* alpha,
                                                     miopenTensorDescriptor_t xDesc, const void* x,
                                                     const void* beta,
                                                     miopenTensorDescriptor_t yDesc, void* y,
                                                     miopenSoftmaxAlgorithm_t algorithm,
                                                     miopenSoftmaxMode_t mode);

/** miopenSoftmaxBackward_V2 with the accurate algorithm, over channels. */
MIOPEN_EXPORT miopenStatus_t miopenSoftmaxBackward(miopenHandle_t handle, const void* alpha,
                                                   miopenTensorDescriptor_t yDesc, const void* y,
                                                   miopenTensorDescriptor_t dyDesc, const void* dy,
                                                   const void* beta,
                                                   miopenTensorDescriptor_t dxDesc, void* dx);

/** dx = alpha * gradient + beta * dx, where y is the forward pass's result. */
MIOPEN_EXPORT miopenStatus_t miopenSoftmaxBackward_V2(miopenHandle_t handle, const void* alpha,
                                                      miopenTensorDescriptor_t yDesc, const void* y,
                                                      miopenTensorDescriptor_t dyDesc,
                                                      const void* dy, const void* beta,
                                                      miopenTensorDescriptor_t dxDesc, void* dx,
                                                      miopenSoftmaxAlgorithm_t algorithm,
                                                      miopenSoftmaxMode_t mode);

/** Makes a descriptor with an alpha of 1, a beta of 0 and the accurate algorithm, over channels.
 * tandemDestroySoftmaxDescriptor ends it. */
MIOPEN_EXPORT miopenStatus_t miopenCreateSoftmaxDescriptor(miopenSoftmaxDescriptor_t* softmaxDesc);

/** Sets every field. */
MIOPEN_EXPORT miopenStatus_t miopenSetSoftmaxDescriptor(miopenSoftmaxDescriptor_t softmaxDesc,
                                                        float alpha, float beta,
                                                        miopenSoftmaxAlgorithm_t algorithm,
                                                        miopenSoftmaxMode_t mode);

/** Reads back the fields whose pointers are not null. */
MIOPEN_EXPORT miopenStatus_t miopenGetSoftmaxDescriptor(miopenSoftmaxDescriptor_t softmaxDesc,
                                                        float* alpha, float* beta,
                                                        miopenSoftmaxAlgorithm_t* algorithm,
                                                        miopenSoftmaxMode_t* mode);

#ifdef __cplusplus
}
#endif

/** @file
 * Softmax and its logarithm. */
#pragma once

#include <miopen/types.h>

#ifdef __cplusplus
extern "C" {
#endif

/** The function, and how it is computed. */
typedef enum {
    MIOPEN_SOFTMAX_FAST = 0,     /**< e^x over its sum, for inputs known not to overflow. */
    MIOPEN_SOFTMAX_ACCURATE = 1, /**< The same for any input. */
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

#ifdef __cplusplus
}
#endif

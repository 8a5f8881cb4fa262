/** @file
 * Filling, scaling, combining and copying tensors. Each tensor has its own strides, and what lies
 * between its elements is left alone. An output whose factor beta is 0 is not read. */
#pragma once

#include <miopen/types.h>

#ifdef __cplusplus
extern "C" {
#endif

/** How miopenOpTensor combines two elements. A NaN in either gives a NaN. */
typedef enum {
    miopenTensorOpAdd = 0, /**< a + b */
    miopenTensorOpMul = 1, /**< a * b */
    miopenTensorOpMin = 2, /**< The lesser. */
    miopenTensorOpMax = 3, /**< The greater. */
} miopenTensorOp_t;

/** Sets every element of y to alpha, a host value of y's own type. */
MIOPEN_EXPORT miopenStatus_t miopenSetTensor(miopenHandle_t handle, miopenTensorDescriptor_t yDesc,
                                             void* y, const void* alpha);

/** Multiplies every element of y by alpha, a host value of y's own type. */
MIOPEN_EXPORT miopenStatus_t miopenScaleTensor(miopenHandle_t handle,
                                               miopenTensorDescriptor_t yDesc, void* y,
                                               const void* alpha);

/** C = op(alpha1 * A, alpha2 * B) + beta * C, with host floats as factors. B is repeated along its
 * axes of length 1, and A may be C. */
MIOPEN_EXPORT miopenStatus_t miopenOpTensor(miopenHandle_t handle, miopenTensorOp_t tensorOp,
                                            const void* alpha1, miopenTensorDescriptor_t aDesc,
                                            const void* A, const void* alpha2,
                                            miopenTensorDescriptor_t bDesc, const void* B,
                                            const void* beta, miopenTensorDescriptor_t cDesc,
                                            void* C);

/** y = alpha * x + beta * y between any two layouts, with host factors of the tensors' own type.
 * For int8 tensors of three axes or more the factors are the floats 1 and 0, and either tensor may
 * have its channels padded with zeros to a multiple of 4. */
MIOPEN_EXPORT miopenStatus_t miopenTransformTensor(miopenHandle_t handle, const void* alpha,
                                                   miopenTensorDescriptor_t xDesc, const void* x,
                                                   const void* beta, miopenTensorDescriptor_t yDesc,
                                                   void* y);

#ifdef __cplusplus
}
#endif

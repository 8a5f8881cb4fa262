/** @file
 * Local response normalisation: y = x / s^beta, where s = K + alpha * mean(x^2) over a window. */
#pragma once

#include <miopen/types.h>

#ifdef __cplusplus
extern "C" {
#endif

/** A window and the constants of the formula. */
MIOPEN_DECLARE_OBJECT(miopenLRNDescriptor)

/** Where the window lies. It is clipped at the borders, but the mean's divisor is not. */
typedef enum {
    miopenLRNWithinChannel = 0, /**< A square of neighbouring positions, in a tensor of rank 4. */
    miopenLRNCrossChannel = 1,  /**< Neighbouring channels, at any rank from 2. */
} miopenLRNMode_t;

/** Makes a descriptor, which must be set before it is used. */
MIOPEN_EXPORT miopenStatus_t miopenCreateLRNDescriptor(miopenLRNDescriptor_t* lrnDesc);

/** Ends a descriptor. */
MIOPEN_EXPORT miopenStatus_t miopenDestroyLRNDescriptor(miopenLRNDescriptor_t lrnDesc);

/** Sets every field. The window of index i runs from i - (lrnN - 1) / 2 to i + lrnN / 2. */
MIOPEN_EXPORT miopenStatus_t miopenSetLRNDescriptor(miopenLRNDescriptor_t lrnDesc,
                                                    miopenLRNMode_t mode, unsigned int lrnN,
                                                    double lrnAlpha, double lrnBeta, double lrnK);

/** Reads back the fields whose pointers are not null. */
MIOPEN_EXPORT miopenStatus_t miopenGetLRNDescriptor(miopenLRNDescriptor_t lrnDesc,
                                                    miopenLRNMode_t* mode, unsigned int* lrnN,
                                                    double* lrnAlpha, double* lrnBeta,
                                                    double* lrnK);

/** Gives the bytes of the workspace that carries s from the forward pass to the backward one. */
MIOPEN_EXPORT miopenStatus_t miopenLRNGetWorkSpaceSize(miopenTensorDescriptor_t yDesc,
                                                       size_t* workSpaceSize);

/** Overwrites y; alpha and beta are not read. With `do_backward` the workspace receives s, with the
 * type and strides of y. An s outside fp16's normal range, or above 2^60 in the other types, is
 * kept as a negative multiple of its square root. */
MIOPEN_EXPORT miopenStatus_t miopenLRNForward(miopenHandle_t handle, miopenLRNDescriptor_t lrnDesc,
                                              const void* alpha, miopenTensorDescriptor_t xDesc,
                                              const void* x, const void* beta,
                                              miopenTensorDescriptor_t yDesc, void* y,
                                              bool do_backward, void* workSpace);

/** Overwrites dx with the gradient; alpha and beta are not read. */
MIOPEN_EXPORT miopenStatus_t miopenLRNBackward(miopenHandle_t handle, miopenLRNDescriptor_t lrnDesc,
                                               const void* alpha, miopenTensorDescriptor_t yDesc,
                                               const void* y, miopenTensorDescriptor_t dyDesc,
                                               const void* dy, miopenTensorDescriptor_t xDesc,
                                               const void* x, const void* beta,
                                               miopenTensorDescriptor_t dxDesc, void* dx,
                                               const void* workSpace);

#ifdef __cplusplus
}
#endif

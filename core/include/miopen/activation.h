/** @file
 * Functions applied to each element of a tensor. */
#pragma once

#include <miopen/types.h>

#ifdef __cplusplus
extern "C" {
#endif

/** A function and its parameters alpha, beta and gamma. */
MIOPEN_DECLARE_OBJECT(miopenActivationDescriptor)

/** The function of x, in terms of the descriptor's parameters. */
typedef enum {
    miopenActivationPASTHRU = 0,  /**< x */
    miopenActivationLOGISTIC = 1, /**< 1 / (1 + e^-x) */
    miopenActivationTANH = 2,     /**< beta * tanh(alpha * x) */
    miopenActivationRELU = 3,     /**< max(0, x) */
    miopenActivationSOFTRELU = 4, /**< log(1 + e^x) */
    miopenActivationABS = 5,      /**< |x| */
    miopenActivationPOWER =
        6, /**< (alpha + beta * x)^gamma, or 0 for a base up to 1e-6 (fp16: 1e-4) */
    miopenActivationCLIPPEDRELU = 7, /**< min(alpha, max(0, x)) */
    miopenActivationLEAKYRELU = 8,   /**< x if positive, else alpha * x */
    miopenActivationELU = 9,         /**< x if positive, else alpha * (e^x - 1) */
    miopenActivationCLAMP = 10,      /**< max(alpha, min(beta, x)) */

    /* Tandem's own, which take no parameters. */
    tandemActivationGELU = 1000,      /**< x * (1 + erf(x / sqrt(2))) / 2 */
    tandemActivationGELUTanh = 1001,  /**< x * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 x^3))) / 2 */
    tandemActivationSiLU = 1002,      /**< x / (1 + e^-x) */
    tandemActivationHardSwish = 1003, /**< x * min(6, max(0, x + 3)) / 6 */
} miopenActivationMode_t;

/** Makes a descriptor. */
MIOPEN_EXPORT miopenStatus_t
miopenCreateActivationDescriptor(miopenActivationDescriptor_t* activDesc);

/** Ends a descriptor. */
MIOPEN_EXPORT miopenStatus_t
miopenDestroyActivationDescriptor(miopenActivationDescriptor_t activDesc);

/** Chooses the function and its parameters. */
MIOPEN_EXPORT miopenStatus_t miopenSetActivationDescriptor(miopenActivationDescriptor_t activDesc,
                                                           miopenActivationMode_t mode,
                                                           double activAlpha, double activBeta,
                                                           double activGamma);

/** Reads back the function and its parameters. */
MIOPEN_EXPORT miopenStatus_t miopenGetActivationDescriptor(miopenActivationDescriptor_t activDesc,
                                                           miopenActivationMode_t* mode,
                                                           double* activAlpha, double* activBeta,
                                                           double* activGamma);

/** y = f(x), where x may be y. The host floats alpha and beta must be 1 and 0. */
MIOPEN_EXPORT miopenStatus_t miopenActivationForward(miopenHandle_t handle,
                                                     miopenActivationDescriptor_t activDesc,
                                                     const void* alpha,
                                                     miopenTensorDescriptor_t xDesc, const void* x,
                                                     const void* beta,
                                                     miopenTensorDescriptor_t yDesc, void* y);

/** dx = dy * f'(x), where y = f(x) and dy may be dx. The host floats alpha and beta must be 1 and
 * 0. */
MIOPEN_EXPORT miopenStatus_t miopenActivationBackward(
    miopenHandle_t handle, miopenActivationDescriptor_t activDesc, const void* alpha,
    miopenTensorDescriptor_t yDesc, const void* y, miopenTensorDescriptor_t dyDesc, const void* dy,
    miopenTensorDescriptor_t xDesc, const void* x, const void* beta,
    miopenTensorDescriptor_t dxDesc, void* dx);

#ifdef __cplusplus
}
#endif

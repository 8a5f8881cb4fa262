/** @file
 * Convolution and its gradients, chosen by algorithm (Find 1.0).
 *
 * The factors alpha and beta are host floats, or doubles for double data. Where beta is zero the
 * old output is not read. A run needs no Find before it, and takes any algorithm value. A workspace
 * smaller than the query asks for, or none, only narrows the choice of kernels. */
#pragma once

#include <miopen/convolution_descriptor.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Families of forward kernels. */
typedef enum {
    miopenConvolutionFwdAlgoGEMM = 0,
    miopenConvolutionFwdAlgoDirect = 1,
    miopenConvolutionFwdAlgoFFT = 2,
    miopenConvolutionFwdAlgoWinograd = 3,
    miopenConvolutionFwdAlgoImplicitGEMM = 5,
} miopenConvFwdAlgorithm_t;

/** Families of data-gradient kernels. */
typedef enum {
    miopenConvolutionBwdDataAlgoGEMM = 0,
    miopenConvolutionBwdDataAlgoDirect = 1,
    miopenConvolutionBwdDataAlgoFFT = 2,
    miopenConvolutionBwdDataAlgoWinograd = 3,
    miopenTransposeBwdDataAlgoGEMM = 4,
    miopenConvolutionBwdDataAlgoImplicitGEMM = 5,
} miopenConvBwdDataAlgorithm_t;

/** Families of weight-gradient kernels. */
typedef enum {
    miopenConvolutionBwdWeightsAlgoGEMM = 0,
    miopenConvolutionBwdWeightsAlgoDirect = 1,
    miopenConvolutionBwdWeightsAlgoWinograd = 3,
    miopenConvolutionBwdWeightsAlgoImplicitGEMM = 5,
} miopenConvBwdWeightsAlgorithm_t;

/** One result of a Find call. */
typedef struct {
    /** The member for the direction that was searched. C99 has no anonymous unions of its own. */
    __extension__ union {
        miopenConvFwdAlgorithm_t fwd_algo;
        miopenConvBwdWeightsAlgorithm_t bwd_weights_algo;
        miopenConvBwdDataAlgorithm_t bwd_data_algo;
    };
    float time;    /**< Milliseconds, measured or estimated. */
    size_t memory; /**< Bytes of workspace. */
} miopenConvAlgoPerf_t;

/** Gives a workspace size that covers every algorithm that Find may return. Here w precedes x. */
MIOPEN_EXPORT miopenStatus_t miopenConvolutionForwardGetWorkSpaceSize(
    miopenHandle_t handle, miopenTensorDescriptor_t wDesc, miopenTensorDescriptor_t xDesc,
    miopenConvolutionDescriptor_t convDesc, miopenTensorDescriptor_t yDesc, size_t* workSpaceSize);

/** Lists up to `requestAlgoCount` algorithms, fastest first. It may run them, overwriting y.
 * `exhaustiveSearch` also tunes them. */
MIOPEN_EXPORT miopenStatus_t miopenFindConvolutionForwardAlgorithm(
    miopenHandle_t handle, miopenTensorDescriptor_t xDesc, const void* x,
    miopenTensorDescriptor_t wDesc, const void* w, miopenConvolutionDescriptor_t convDesc,
    miopenTensorDescriptor_t yDesc, void* y, int requestAlgoCount, int* returnedAlgoCount,
    miopenConvAlgoPerf_t* perfResults, void* workSpace, size_t workSpaceSize,
    bool exhaustiveSearch);

/** y = alpha * conv(x, w) + beta * y. */
MIOPEN_EXPORT miopenStatus_t miopenConvolutionForward(
    miopenHandle_t handle, const void* alpha, miopenTensorDescriptor_t xDesc, const void* x,
    miopenTensorDescriptor_t wDesc, const void* w, miopenConvolutionDescriptor_t convDesc,
    miopenConvFwdAlgorithm_t algo, const void* beta, miopenTensorDescriptor_t yDesc, void* y,
    void* workSpace, size_t workSpaceSize);

/** y = alpha * (y + b) + beta * y, where b has one value a channel. So alpha 1 and beta 0 add the
 * bias. */
MIOPEN_EXPORT miopenStatus_t miopenConvolutionForwardBias(miopenHandle_t handle, const void* alpha,
                                                          miopenTensorDescriptor_t bDesc,
                                                          const void* b, const void* beta,
                                                          miopenTensorDescriptor_t yDesc, void* y);

/** Gives a workspace size that covers every data-gradient algorithm. */
MIOPEN_EXPORT miopenStatus_t miopenConvolutionBackwardDataGetWorkSpaceSize(
    miopenHandle_t handle, miopenTensorDescriptor_t dyDesc, miopenTensorDescriptor_t wDesc,
    miopenConvolutionDescriptor_t convDesc, miopenTensorDescriptor_t dxDesc, size_t* workSpaceSize);

/** Lists data-gradient algorithms, fastest first. It may overwrite dx. */
MIOPEN_EXPORT miopenStatus_t miopenFindConvolutionBackwardDataAlgorithm(
    miopenHandle_t handle, miopenTensorDescriptor_t dyDesc, const void* dy,
    miopenTensorDescriptor_t wDesc, const void* w, miopenConvolutionDescriptor_t convDesc,
    miopenTensorDescriptor_t dxDesc, void* dx, int requestAlgoCount, int* returnedAlgoCount,
    miopenConvAlgoPerf_t* perfResults, void* workSpace, size_t workSpaceSize,
    bool exhaustiveSearch);

/** dx = alpha * (the gradient with respect to x) + beta * dx. */
MIOPEN_EXPORT miopenStatus_t miopenConvolutionBackwardData(
    miopenHandle_t handle, const void* alpha, miopenTensorDescriptor_t dyDesc, const void* dy,
    miopenTensorDescriptor_t wDesc, const void* w, miopenConvolutionDescriptor_t convDesc,
    miopenConvBwdDataAlgorithm_t algo, const void* beta, miopenTensorDescriptor_t dxDesc, void* dx,
    void* workSpace, size_t workSpaceSize);

/** Gives a workspace size that covers every weight-gradient algorithm. */
MIOPEN_EXPORT miopenStatus_t miopenConvolutionBackwardWeightsGetWorkSpaceSize(
    miopenHandle_t handle, miopenTensorDescriptor_t dyDesc, miopenTensorDescriptor_t xDesc,
    miopenConvolutionDescriptor_t convDesc, miopenTensorDescriptor_t dwDesc, size_t* workSpaceSize);

/** Lists weight-gradient algorithms, fastest first. It may overwrite dw. */
MIOPEN_EXPORT miopenStatus_t miopenFindConvolutionBackwardWeightsAlgorithm(
    miopenHandle_t handle, miopenTensorDescriptor_t dyDesc, const void* dy,
    miopenTensorDescriptor_t xDesc, const void* x, miopenConvolutionDescriptor_t convDesc,
    miopenTensorDescriptor_t dwDesc, void* dw, int requestAlgoCount, int* returnedAlgoCount,
    miopenConvAlgoPerf_t* perfResults, void* workSpace, size_t workSpaceSize,
    bool exhaustiveSearch);

/** dw = alpha * (the gradient with respect to w) + beta * dw. */
MIOPEN_EXPORT miopenStatus_t miopenConvolutionBackwardWeights(
    miopenHandle_t handle, const void* alpha, miopenTensorDescriptor_t dyDesc, const void* dy,
    miopenTensorDescriptor_t xDesc, const void* x, miopenConvolutionDescriptor_t convDesc,
    miopenConvBwdWeightsAlgorithm_t algo, const void* beta, miopenTensorDescriptor_t dwDesc,
    void* dw, void* workSpace, size_t workSpaceSize);

/** Sums dy over every axis but the channels, into db. */
MIOPEN_EXPORT miopenStatus_t miopenConvolutionBackwardBias(miopenHandle_t handle, const void* alpha,
                                                           miopenTensorDescriptor_t dyDesc,
                                                           const void* dy, const void* beta,
                                                           miopenTensorDescriptor_t dbDesc,
                                                           void* db);

#ifdef __cplusplus
}
#endif

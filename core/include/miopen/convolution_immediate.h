/** @file
 * Convolution and its gradients, chosen by solver (immediate mode). Nothing is run to make the
 * choice, and there are no scaling factors. The forward calls take w before x. */
#pragma once

#include <miopen/convolution_descriptor.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Families of kernels, in any direction. */
typedef enum {
    miopenConvolutionAlgoGEMM = 0,
    miopenConvolutionAlgoDirect = 1,
    miopenConvolutionAlgoFFT = 2,
    miopenConvolutionAlgoWinograd = 3,
    miopenConvolutionAlgoImplicitGEMM = 5,
} miopenConvAlgorithm_t;

/** A solver that serves a problem. */
typedef struct {
    float time;            /**< Milliseconds. It may be an estimate, or negative if unknown. */
    size_t workspace_size; /**< Bytes. */
    uint64_t solution_id;  /**< The solver's id, which a client may store. */
    miopenConvAlgorithm_t algorithm;
} miopenConvSolution_t;

/** Gives an upper bound on the number of solutions for the convolution. */
MIOPEN_EXPORT miopenStatus_t miopenConvolutionForwardGetSolutionCount(
    miopenHandle_t handle, miopenTensorDescriptor_t wDesc, miopenTensorDescriptor_t xDesc,
    miopenConvolutionDescriptor_t convDesc, miopenTensorDescriptor_t yDesc, size_t* solutionCount);

/** Lists up to `maxSolutionCount` solutions for the convolution, best first. */
MIOPEN_EXPORT miopenStatus_t miopenConvolutionForwardGetSolution(
    miopenHandle_t handle, miopenTensorDescriptor_t wDesc, miopenTensorDescriptor_t xDesc,
    miopenConvolutionDescriptor_t convDesc, miopenTensorDescriptor_t yDesc, size_t maxSolutionCount,
    size_t* solutionCount, miopenConvSolution_t* solutions);

/** Gives the bytes of workspace that one solution for the convolution needs. */
MIOPEN_EXPORT miopenStatus_t miopenConvolutionForwardGetSolutionWorkspaceSize(
    miopenHandle_t handle, miopenTensorDescriptor_t wDesc, miopenTensorDescriptor_t xDesc,
    miopenConvolutionDescriptor_t convDesc, miopenTensorDescriptor_t yDesc, uint64_t solution_id,
    size_t* workSpaceSize);

/** Builds the kernels of a solution for the convolution ahead of its first run. */
MIOPEN_EXPORT miopenStatus_t miopenConvolutionForwardCompileSolution(
    miopenHandle_t handle, miopenTensorDescriptor_t wDesc, miopenTensorDescriptor_t xDesc,
    miopenConvolutionDescriptor_t convDesc, miopenTensorDescriptor_t yDesc, uint64_t solution_id);

/** Overwrites y with the convolution, computed by the given solution. */
MIOPEN_EXPORT miopenStatus_t miopenConvolutionForwardImmediate(
    miopenHandle_t handle, miopenTensorDescriptor_t wDesc, const void* w,
    miopenTensorDescriptor_t xDesc, const void* x, miopenConvolutionDescriptor_t convDesc,
    miopenTensorDescriptor_t yDesc, void* y, void* workSpace, size_t workSpaceSize,
    uint64_t solution_id);

/** Gives an upper bound on the number of solutions for the data gradient. */
MIOPEN_EXPORT miopenStatus_t miopenConvolutionBackwardDataGetSolutionCount(
    miopenHandle_t handle, miopenTensorDescriptor_t dyDesc, miopenTensorDescriptor_t wDesc,
    miopenConvolutionDescriptor_t convDesc, miopenTensorDescriptor_t dxDesc, size_t* solutionCount);

/** Lists up to `maxSolutionCount` solutions for the data gradient, best first. */
MIOPEN_EXPORT miopenStatus_t miopenConvolutionBackwardDataGetSolution(
    miopenHandle_t handle, miopenTensorDescriptor_t dyDesc, miopenTensorDescriptor_t wDesc,
    miopenConvolutionDescriptor_t convDesc, miopenTensorDescriptor_t dxDesc,
    size_t maxSolutionCount, size_t* solutionCount, miopenConvSolution_t* solutions);

/** Gives the bytes of workspace that one solution for the data gradient needs. */
MIOPEN_EXPORT miopenStatus_t miopenConvolutionBackwardDataGetSolutionWorkspaceSize(
    miopenHandle_t handle, miopenTensorDescriptor_t dyDesc, miopenTensorDescriptor_t wDesc,
    miopenConvolutionDescriptor_t convDesc, miopenTensorDescriptor_t dxDesc, uint64_t solution_id,
    size_t* workSpaceSize);

/** Builds the kernels of a solution for the data gradient ahead of its first run. */
MIOPEN_EXPORT miopenStatus_t miopenConvolutionBackwardDataCompileSolution(
    miopenHandle_t handle, miopenTensorDescriptor_t dyDesc, miopenTensorDescriptor_t wDesc,
    miopenConvolutionDescriptor_t convDesc, miopenTensorDescriptor_t dxDesc, uint64_t solution_id);

/** Overwrites dx with the data gradient, computed by the given solution. */
MIOPEN_EXPORT miopenStatus_t miopenConvolutionBackwardDataImmediate(
    miopenHandle_t handle, miopenTensorDescriptor_t dyDesc, const void* dy,
    miopenTensorDescriptor_t wDesc, const void* w, miopenConvolutionDescriptor_t convDesc,
    miopenTensorDescriptor_t dxDesc, void* dx, void* workSpace, size_t workSpaceSize,
    uint64_t solution_id);

/** Gives an upper bound on the number of solutions for the weight gradient. */
MIOPEN_EXPORT miopenStatus_t miopenConvolutionBackwardWeightsGetSolutionCount(
    miopenHandle_t handle, miopenTensorDescriptor_t dyDesc, miopenTensorDescriptor_t xDesc,
    miopenConvolutionDescriptor_t convDesc, miopenTensorDescriptor_t dwDesc, size_t* solutionCount);

/** Lists up to `maxSolutionCount` solutions for the weight gradient, best first. */
MIOPEN_EXPORT miopenStatus_t miopenConvolutionBackwardWeightsGetSolution(
    miopenHandle_t handle, miopenTensorDescriptor_t dyDesc, miopenTensorDescriptor_t xDesc,
    miopenConvolutionDescriptor_t convDesc, miopenTensorDescriptor_t dwDesc,
    size_t maxSolutionCount, size_t* solutionCount, miopenConvSolution_t* solutions);

/** Gives the bytes of workspace that one solution for the weight gradient needs. */
MIOPEN_EXPORT miopenStatus_t miopenConvolutionBackwardWeightsGetSolutionWorkspaceSize(
    miopenHandle_t handle, miopenTensorDescriptor_t dyDesc, miopenTensorDescriptor_t xDesc,
    miopenConvolutionDescriptor_t convDesc, miopenTensorDescriptor_t dwDesc, uint64_t solution_id,
    size_t* workSpaceSize);

/** Builds the kernels of a solution for the weight gradient ahead of its first run. */
MIOPEN_EXPORT miopenStatus_t miopenConvolutionBackwardWeightsCompileSolution(
    miopenHandle_t handle, miopenTensorDescriptor_t dyDesc, miopenTensorDescriptor_t xDesc,
    miopenConvolutionDescriptor_t convDesc, miopenTensorDescriptor_t dwDesc, uint64_t solution_id);

/** Overwrites dw with the weight gradient, computed by the given solution. */
MIOPEN_EXPORT miopenStatus_t miopenConvolutionBackwardWeightsImmediate(
    miopenHandle_t handle, miopenTensorDescriptor_t dyDesc, const void* dy,
    miopenTensorDescriptor_t xDesc, const void* x, miopenConvolutionDescriptor_t convDesc,
    miopenTensorDescriptor_t dwDesc, void* dw, void* workSpace, size_t workSpaceSize,
    uint64_t solution_id);

#ifdef __cplusplus
}
#endif

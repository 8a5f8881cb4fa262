/** @file
 * The maximum or mean of a window that slides over two or three spatial axes. */
#pragma once

#include <miopen/types.h>

#ifdef __cplusplus
extern "C" {
#endif

/** A window, its steps and pads, and the form of the indices kept for the gradient. */
MIOPEN_DECLARE_OBJECT(miopenPoolingDescriptor)

/** What is taken from a window. */
typedef enum {
    miopenPoolingMax = 0,     /**< Padding is ignored, and the first of equal values wins. */
    miopenPoolingAverage = 1, /**< Divides by the number of elements inside the tensor. */
    miopenPoolingAverageInclusive = 2, /**< Divides by the size of the window. */
} miopenPoolingMode_t;

/** The type of a stored index. Its largest value must exceed the number of positions. */
typedef enum {
    miopenIndexUint8 = 0,
    miopenIndexUint16 = 1,
    miopenIndexUint32 = 2,
    miopenIndexUint64 = 3,
} miopenIndexType_t;

/** What a stored index counts. */
typedef enum {
    miopenPoolingWorkspaceIndexMask = 0,  /**< The row-major position in the window. */
    miopenPoolingWorkspaceIndexImage = 1, /**< The row-major position in the channel's image. */
} miopenPoolingWorkspaceIndexMode_t;

/** Makes a descriptor, which must be set before it is used. */
MIOPEN_EXPORT miopenStatus_t miopenCreatePoolingDescriptor(miopenPoolingDescriptor_t* poolDesc);

/** Ends a descriptor. */
MIOPEN_EXPORT miopenStatus_t miopenDestroyPoolingDescriptor(miopenPoolingDescriptor_t poolDesc);

/** Sets a window of two axes, and resets the indices to 8-bit positions in the window. */
MIOPEN_EXPORT miopenStatus_t miopenSet2dPoolingDescriptor(miopenPoolingDescriptor_t poolDesc,
                                                          miopenPoolingMode_t mode,
                                                          int windowHeight, int windowWidth,
                                                          int pad_h, int pad_w, int stride_h,
                                                          int stride_w);

/** Reads back a window of two axes. */
MIOPEN_EXPORT miopenStatus_t miopenGet2dPoolingDescriptor(miopenPoolingDescriptor_t poolDesc,
                                                          miopenPoolingMode_t* mode,
                                                          int* windowHeight, int* windowWidth,
                                                          int* pad_h, int* pad_w, int* stride_h,
                                                          int* stride_w);

/** Sets a window of `nbDims` axes, and resets the indices to 8 bits. With three axes they count
 * positions in the image. */
MIOPEN_EXPORT miopenStatus_t miopenSetNdPoolingDescriptor(miopenPoolingDescriptor_t poolDesc,
                                                          miopenPoolingMode_t mode, int nbDims,
                                                          const int* windowDimA, const int* padA,
                                                          const int* stridesA);

/** Reads back the first `nbDimsRequested` axes of the window, and how many it has. */
MIOPEN_EXPORT miopenStatus_t miopenGetNdPoolingDescriptor(miopenPoolingDescriptor_t poolDesc,
                                                          int nbDimsRequested,
                                                          miopenPoolingMode_t* mode, int* nbDims,
                                                          int* windowDimA, int* padA,
                                                          int* stridesA);

/** Chooses the type of the indices. Call it after setting the window. */
MIOPEN_EXPORT miopenStatus_t miopenSetPoolingIndexType(miopenPoolingDescriptor_t poolDesc,
                                                       miopenIndexType_t index_type);

/** Reads back the type of the indices. */
MIOPEN_EXPORT miopenStatus_t miopenGetPoolingIndexType(miopenPoolingDescriptor_t poolDesc,
                                                       miopenIndexType_t* index_type);

/** Chooses what the indices count. Call it after setting the window. */
MIOPEN_EXPORT miopenStatus_t miopenSetPoolingWorkSpaceIndexMode(
    miopenPoolingDescriptor_t poolDesc, miopenPoolingWorkspaceIndexMode_t workspace_index);

/** Reads back what the indices count. */
MIOPEN_EXPORT miopenStatus_t miopenGetPoolingWorkSpaceIndexMode(
    miopenPoolingDescriptor_t poolDesc, miopenPoolingWorkspaceIndexMode_t* workspace_index);

/** Gives miopenPaddingDefault, since the pads are always explicit. */
MIOPEN_EXPORT miopenStatus_t miopenGetPoolingPaddingMode(miopenPoolingDescriptor_t poolDesc,
                                                         miopenPaddingMode_t* paddingMode);

/** Gives the lengths of y, rounded down, for an input of rank 4. */
MIOPEN_EXPORT miopenStatus_t miopenGetPoolingForwardOutputDim(miopenPoolingDescriptor_t poolDesc,
                                                              miopenTensorDescriptor_t tensorDesc,
                                                              int* n, int* c, int* h, int* w);

/** Gives the `dims` lengths of y, rounded down, batch and channels included. */
MIOPEN_EXPORT miopenStatus_t miopenGetPoolingNdForwardOutputDim(miopenPoolingDescriptor_t poolDesc,
                                                                miopenTensorDescriptor_t tensorDesc,
                                                                int dims, int* tensorDimArr);

/** Gives one byte for each element of y, which suits 8-bit indices only. */
MIOPEN_EXPORT miopenStatus_t miopenPoolingGetWorkSpaceSize(miopenTensorDescriptor_t yDesc,
                                                           size_t* workSpaceSize);

/** Gives the bytes that the descriptor's indices need. */
MIOPEN_EXPORT miopenStatus_t miopenPoolingGetWorkSpaceSizeV2(miopenPoolingDescriptor_t poolDesc,
                                                             miopenTensorDescriptor_t yDesc,
                                                             size_t* workSpaceSize);

/** Pools x into y, which may have any spatial lengths: each window is clipped to x, so a y that is
 * rounded up gives SAME padding or ceil mode. The host floats alpha and beta must be 1 and 0.
 *
 * A maximum is NaN if its window holds one. A window that misses x has the maximum -inf and the
 * mean 0. With `do_backward`, max pooling also stores in the workspace where each maximum was. */
MIOPEN_EXPORT miopenStatus_t miopenPoolingForward(
    miopenHandle_t handle, miopenPoolingDescriptor_t poolDesc, const void* alpha,
    miopenTensorDescriptor_t xDesc, const void* x, const void* beta, miopenTensorDescriptor_t yDesc,
    void* y, bool do_backward, void* workSpace, size_t workSpaceSize);

/** Overwrites dx with the gradient. Max pooling reads the indices that the forward pass stored in
 * the workspace. Neither x nor y is read, so they may be null. Alpha and beta must be 1 and 0. */
MIOPEN_EXPORT miopenStatus_t miopenPoolingBackward(
    miopenHandle_t handle, miopenPoolingDescriptor_t poolDesc, const void* alpha,
    miopenTensorDescriptor_t yDesc, const void* y, miopenTensorDescriptor_t dyDesc, const void* dy,
    miopenTensorDescriptor_t xDesc, const void* x, const void* beta,
    miopenTensorDescriptor_t dxDesc, void* dx, void* workSpace);

#ifdef __cplusplus
}
#endif

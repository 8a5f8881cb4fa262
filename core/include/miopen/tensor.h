/** @file
 * Tensor descriptors. Whatever the layout, lengths and strides are given in the order N, C, (D,) H,
 * W, and strides count elements. Every length and stride is at least 1. */
#pragma once

#include <miopen/types.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Makes a descriptor, which must be set before it is used. */
MIOPEN_EXPORT miopenStatus_t miopenCreateTensorDescriptor(miopenTensorDescriptor_t* tensorDesc);

/** Ends a descriptor. */
MIOPEN_EXPORT miopenStatus_t miopenDestroyTensorDescriptor(miopenTensorDescriptor_t tensorDesc);

/** Describes a packed NCHW tensor. */
MIOPEN_EXPORT miopenStatus_t miopenSet4dTensorDescriptor(miopenTensorDescriptor_t tensorDesc,
                                                         miopenDataType_t dataType, int n, int c,
                                                         int h, int w);

/** Describes a tensor of four axes by its strides. */
MIOPEN_EXPORT miopenStatus_t miopenSet4dTensorDescriptorEx(miopenTensorDescriptor_t tensorDesc,
                                                           miopenDataType_t dataType, int n, int c,
                                                           int h, int w, int nStride, int cStride,
                                                           int hStride, int wStride);

/** Describes a packed tensor in a layout of the same rank. For a vectorised layout give the whole
 * channel count, which the vector length must divide. */
MIOPEN_EXPORT miopenStatus_t miopenSetNdTensorDescriptorWithLayout(
    miopenTensorDescriptor_t tensorDesc, miopenDataType_t dataType,
    miopenTensorLayout_t tensorLayout, const int* lens, int num_lens);

/** Describes a tensor of any rank. Null strides mean packed, with the last axis innermost. */
MIOPEN_EXPORT miopenStatus_t miopenSetTensorDescriptor(miopenTensorDescriptor_t tensorDesc,
                                                       miopenDataType_t dataType, int nbDims,
                                                       const int* dimsA, const int* stridesA);

/** Reads back a descriptor of four axes. No output may be null. */
MIOPEN_EXPORT miopenStatus_t miopenGet4dTensorDescriptor(miopenTensorDescriptor_t tensorDesc,
                                                         miopenDataType_t* dataType, int* n, int* c,
                                                         int* h, int* w, int* nStride, int* cStride,
                                                         int* hStride, int* wStride);

/** Gives the rank, which is the length of the arrays that miopenGetTensorDescriptor fills. */
MIOPEN_EXPORT miopenStatus_t miopenGetTensorDescriptorSize(miopenTensorDescriptor_t tensorDesc,
                                                           int* size);

/** Reads back a descriptor; null outputs are skipped. A vectorised tensor counts its channels in
 * vectors, and a CHWNc one lists its axes as C, H, W, N. */
MIOPEN_EXPORT miopenStatus_t miopenGetTensorDescriptor(miopenTensorDescriptor_t tensorDesc,
                                                       miopenDataType_t* dataType, int* dimsA,
                                                       int* stridesA);

/** @{ */
/** miopenSetTensorDescriptor for lengths and strides beyond the range of `int`. */
MIOPEN_EXPORT miopenStatus_t miopenSetTensorDescriptorV2(miopenTensorDescriptor_t tensorDesc,
                                                         miopenDataType_t dataType, int nbDims,
                                                         const size_t* dimsA,
                                                         const size_t* stridesA);

/** miopenGetTensorDescriptor for lengths and strides beyond the range of `int`. */
MIOPEN_EXPORT miopenStatus_t miopenGetTensorDescriptorV2(miopenTensorDescriptor_t tensorDesc,
                                                         miopenDataType_t* dataType, size_t* dimsA,
                                                         size_t* stridesA);

/** @} */

/** Gives the layout that was set, or else one that the strides fit. Fails if they fit none. */
MIOPEN_EXPORT miopenStatus_t miopenGetTensorLayout(miopenTensorDescriptor_t tensorDesc,
                                                   miopenTensorLayout_t* layout);

/** Counts the elements from a tensor's first to its last, gaps included. */
MIOPEN_EXPORT miopenStatus_t miopenGetTensorElementSpace(miopenTensorDescriptor_t tensorDesc,
                                                         size_t* elementSpace);

/** Gives the size of the smallest buffer that holds the tensor, at its offset if it has one. */
MIOPEN_EXPORT miopenStatus_t miopenGetTensorNumBytes(miopenTensorDescriptor_t tensorDesc,
                                                     size_t* numBytes);

/** Says whether the tensor has no gaps, in whatever order its axes lie. */
MIOPEN_EXPORT miopenStatus_t miopenIsTensorPacked(miopenTensorDescriptor_t tensorDesc,
                                                  bool* isPacked);

/** Gives 4 or 8 for a vectorised layout, and otherwise 1. */
MIOPEN_EXPORT miopenStatus_t miopenGetTensorVectorLength(miopenTensorDescriptor_t tensorDesc,
                                                         size_t* vectorLength);

#ifdef __cplusplus
}
#endif

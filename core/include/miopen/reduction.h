/** @file
 * Sums, products, norms and extremes along any axes of a tensor.
 *
 * At any length, a sum's error is below 1e-5 of the sum of its terms' magnitudes. */
#pragma once

#include <miopen/types.h>

#ifdef __cplusplus
extern "C" {
#endif

/** An operation, the type that it computes in, and what it does with NaNs and indices. */
MIOPEN_DECLARE_OBJECT(miopenReduceTensorDescriptor)

/** What is made of the elements. */
typedef enum {
    MIOPEN_REDUCE_TENSOR_ADD = 0,
    MIOPEN_REDUCE_TENSOR_MUL = 1,
    MIOPEN_REDUCE_TENSOR_MIN = 2,
    MIOPEN_REDUCE_TENSOR_MAX = 3,
    MIOPEN_REDUCE_TENSOR_AMAX = 4, /**< The largest magnitude. */
    MIOPEN_REDUCE_TENSOR_AVG = 5,
    MIOPEN_REDUCE_TENSOR_NORM1 = 6, /**< The sum of magnitudes. */
    MIOPEN_REDUCE_TENSOR_NORM2 = 7, /**< The root of the sum of squares. */
} miopenReduceTensorOp_t;

/** Whether an extreme passes over a NaN or becomes it. A sum or product always becomes it. */
typedef enum {
    MIOPEN_NOT_PROPAGATE_NAN = 0,
    MIOPEN_PROPAGATE_NAN = 1,
} miopenNanPropagation_t;

/** Whether an extreme also gives its first row-major position within the reduced axes. */
typedef enum {
    MIOPEN_REDUCE_TENSOR_NO_INDICES = 0,
    MIOPEN_REDUCE_TENSOR_FLATTENED_INDICES = 1,
} miopenReduceTensorIndices_t;

/** The size of an index. Only 32 bits can be used. */
typedef enum {
    MIOPEN_32BIT_INDICES = 0,
    MIOPEN_64BIT_INDICES = 1,
    MIOPEN_16BIT_INDICES = 2,
    MIOPEN_8BIT_INDICES = 3,
} miopenIndicesType_t;

/** What miopenReduceCalculationForward does with a NaN. The names say the opposite, as MIOpen's do.
 */
typedef enum {
    MIOPEN_REDUCE_CALCULATION_NOT_PROPAGATE_NAN = 0, /**< A NaN makes the result NaN. */
    MIOPEN_REDUCE_CALCULATION_PROPAGATE_NAN = 1,     /**< A NaN is left out. */
} miopenReduceCalculationNanPropagation_t;

/** What miopenReduceCalculationForward makes of an axis. */
typedef enum {
    MIOPEN_REDUCE_CALCULATION_PROD = 1,
    MIOPEN_REDUCE_CALCULATION_SUM = 2,
} miopenReduceCalculationOp_t;

/** What miopenReduceExtremeForward finds. The first two give only the position. */
typedef enum {
    MIOPEN_REDUCE_EXTREME_ARGMIN = 1,
    MIOPEN_REDUCE_EXTREME_ARGMAX = 2,
    MIOPEN_REDUCE_EXTREME_MIN = 3,
    MIOPEN_REDUCE_EXTREME_MAX = 4,
} miopenReduceExtremeOp_t;

/** Makes a descriptor of a sum. */
MIOPEN_EXPORT miopenStatus_t
miopenCreateReduceTensorDescriptor(miopenReduceTensorDescriptor_t* reduceTensorDesc);

/** Ends a descriptor. */
MIOPEN_EXPORT miopenStatus_t
miopenDestroyReduceTensorDescriptor(miopenReduceTensorDescriptor_t reduceTensorDesc);

/** Sets every field. The arithmetic is fp64 if the computing type or a tensor is, and else at least
 * fp32. */
MIOPEN_EXPORT miopenStatus_t miopenSetReduceTensorDescriptor(
    miopenReduceTensorDescriptor_t reduceTensorDesc, miopenReduceTensorOp_t reduceTensorOp,
    miopenDataType_t reduceTensorCompType, miopenNanPropagation_t reduceTensorNanOpt,
    miopenReduceTensorIndices_t reduceTensorIndices, miopenIndicesType_t reduceTensorIndicesType);

/** Reads back the fields whose pointers are not null. */
MIOPEN_EXPORT miopenStatus_t miopenGetReduceTensorDescriptor(
    miopenReduceTensorDescriptor_t reduceTensorDesc, miopenReduceTensorOp_t* reduceTensorOp,
    miopenDataType_t* reduceTensorCompType, miopenNanPropagation_t* reduceTensorNanOpt,
    miopenReduceTensorIndices_t* reduceTensorIndices, miopenIndicesType_t* reduceTensorIndicesType);

/** Gives four bytes for each element of C, or 0 if there are no indices. */
MIOPEN_EXPORT miopenStatus_t miopenGetReductionIndicesSize(
    miopenHandle_t handle, miopenReduceTensorDescriptor_t reduceTensorDesc,
    miopenTensorDescriptor_t aDesc, miopenTensorDescriptor_t cDesc, size_t* sizeInBytes);

/** Gives 0, since partial results fit in the handle's own memory. */
MIOPEN_EXPORT miopenStatus_t miopenGetReductionWorkspaceSize(
    miopenHandle_t handle, miopenReduceTensorDescriptor_t reduceTensorDesc,
    miopenTensorDescriptor_t aDesc, miopenTensorDescriptor_t cDesc, size_t* sizeInBytes);

/** C = alpha * reduce(A) + beta * C, along the axes on which C has the length 1. The factors are
 * host floats, or doubles if A is. The indices lie in the order of C's elements in memory. */
MIOPEN_EXPORT miopenStatus_t miopenReduceTensor(miopenHandle_t handle,
                                                miopenReduceTensorDescriptor_t reduceTensorDesc,
                                                void* indices, size_t indicesSizeInBytes,
                                                void* workspace, size_t workspaceSizeInBytes,
                                                const void* alpha, miopenTensorDescriptor_t aDesc,
                                                const void* A, const void* beta,
                                                miopenTensorDescriptor_t cDesc, void* C);

/** Gives 0, as miopenGetReductionWorkspaceSize does. */
MIOPEN_EXPORT miopenStatus_t miopenGetReduceCalculationWorkspaceSize(
    miopenHandle_t handle, miopenTensorDescriptor_t xDesc, int32_t dim,
    miopenReduceCalculationOp_t reduceCalculationOp, miopenTensorDescriptor_t reduceDesc,
    size_t* sizeInBytes);

/** The sum or the product of x along the axis `dim`.
 * @param reduceDesc Describes y. It has x's lengths without that axis, or with a 1 there. */
MIOPEN_EXPORT miopenStatus_t miopenReduceCalculationForward(
    miopenHandle_t handle, miopenReduceCalculationNanPropagation_t nanPropagation, void* workspace,
    size_t workspaceSizeInBytes, miopenTensorDescriptor_t xDesc, const void* x, int32_t dim,
    miopenReduceCalculationOp_t reduceCalculationOp, miopenTensorDescriptor_t reduceDesc, void* y);

/** The first extreme of x along the axis `dim`, and its position. A NaN at position 0 is the
 * result, and any later one is passed over.
 * @param yDesc Has x's type, and its lengths without that axis or with a 1 there. ARGMIN and ARGMAX
 * use neither it nor y.
 * @param indiceDesc Has such lengths too, and is int32. */
MIOPEN_EXPORT miopenStatus_t miopenReduceExtremeForward(
    miopenHandle_t handle, miopenTensorDescriptor_t xDesc, const void* x, int32_t dim,
    miopenReduceExtremeOp_t reduceExtremeOp, miopenTensorDescriptor_t yDesc, void* y,
    miopenTensorDescriptor_t indiceDesc, void* indice);

#ifdef __cplusplus
}
#endif

/** @file
 * The small operators that whole models need between their layers, as ONNX defines them. Tensors
 * may have any strides, and no call needs a workspace. A boolean is an int8 that is 0 or not.
 * Programs include tandem/tandem.h, which includes this.
 *
 * Where inputs broadcast, they do so to the output as in NumPy: the last axes are matched, and an
 * axis that is missing or of length 1 repeats. */
#pragma once

#include <miopen/types.h>

#ifdef __cplusplus
extern "C" {
#endif

/** A function of one number. The activations have tanh, the logistic function and their like. */
typedef enum {
    tandemUnaryAbs = 0,
    tandemUnaryNeg = 1,
    tandemUnarySign = 2,
    tandemUnaryFloor = 3,
    tandemUnaryCeil = 4,
    tandemUnaryRound = 5, /**< Ties go to the even neighbour. */
    tandemUnaryReciprocal = 6,
    tandemUnarySqrt = 7,
    tandemUnaryExp = 8,
    tandemUnaryLog = 9,
    tandemUnarySin = 10,
    tandemUnaryCos = 11,
    tandemUnaryErf = 12,
} tandemUnaryOp_t;

/** A function of two numbers, a and b. */
typedef enum {
    tandemBinaryAdd = 0,
    tandemBinarySub = 1,
    tandemBinaryMul = 2,
    tandemBinaryDiv = 3,
    tandemBinaryPow = 4,
    tandemBinaryMin = 5,   /**< NaN if either is. */
    tandemBinaryMax = 6,   /**< NaN if either is. */
    tandemBinaryPRelu = 7, /**< a * b where a is negative, and otherwise a. */
    tandemBinaryEqual = 8, /**< This and the next two give booleans, of 0 or 1. */
    tandemBinaryLess = 9,
    tandemBinaryLessOrEqual = 10,
} tandemBinaryOp_t;

/** What lies beyond the ends of an axis that holds a b c. */
typedef enum {
    tandemPadConstant = 0,
    tandemPadEdge = 1,    /**< a a | a b c | c c */
    tandemPadReflect = 2, /**< c b | a b c | b a */
    tandemPadWrap = 3,    /**< b c | a b c | a b */
} tandemPadMode_t;

/** How a resize reads x at a position between its elements. */
typedef enum {
    tandemResizeLinear = 0,          /**< Along every axis that is resized, with no antialiasing. */
    tandemResizeNearestTiesDown = 1, /**< ONNX's `round_prefer_floor`. */
    tandemResizeNearestTiesUp = 2,   /**< ONNX's `round_prefer_ceil`. */
    tandemResizeFloor = 3,
    tandemResizeCeil = 4,
} tandemResizeMode_t;

/** Where position i of y lies in x, along an axis that is resized from m to n elements. */
typedef enum {
    tandemResizeHalfPixel = 0,        /**< (i + 1/2) / scale - 1/2 */
    tandemResizePytorchHalfPixel = 1, /**< The same, but 0 if n is 1. */
    tandemResizeAlignCorners = 2,     /**< i (m - 1) / (n - 1), or 0 if n is 1. */
    tandemResizeAsymmetric = 3,       /**< i / scale */
} tandemResizeCoordinates_t;

/** Converts x, which broadcasts, between any two of fp16, bf16, fp32, fp64, int8, int32 and int64.
 *
 * | To | From a floating-point type | From an integer type |
 * |---|---|---|
 * | A floating-point type | Rounds once, to nearest even | The same |
 * | An integer type | Rounds towards 0 and saturates. NaN gives 0. | Keeps the low bits | */
MIOPEN_EXPORT miopenStatus_t tandemCast(miopenHandle_t handle, miopenTensorDescriptor_t xDesc,
                                        const void* x, miopenTensorDescriptor_t yDesc, void* y);

/** y = operation(x), where x broadcasts. Each is fp16, bf16, fp32 or fp64. The arithmetic is fp32,
 * or fp64 if a tensor is. */
MIOPEN_EXPORT miopenStatus_t tandemUnary(miopenHandle_t handle, tandemUnaryOp_t operation,
                                         miopenTensorDescriptor_t xDesc, const void* x,
                                         miopenTensorDescriptor_t yDesc, void* y);

/** c = operation(a, b), where a and b broadcast. The types are as for tandemUnary, but a
 * comparison's c is int8. */
MIOPEN_EXPORT miopenStatus_t tandemBinary(miopenHandle_t handle, tandemBinaryOp_t operation,
                                          miopenTensorDescriptor_t aDesc, const void* a,
                                          miopenTensorDescriptor_t bDesc, const void* b,
                                          miopenTensorDescriptor_t cDesc, void* c);

/** c = condition ? a : b, where all three broadcast. a, b and c have any one type. */
MIOPEN_EXPORT miopenStatus_t tandemWhere(miopenHandle_t handle,
                                         miopenTensorDescriptor_t conditionDesc,
                                         const void* condition, miopenTensorDescriptor_t aDesc,
                                         const void* a, miopenTensorDescriptor_t bDesc,
                                         const void* b, miopenTensorDescriptor_t cDesc, void* c);

/** Takes slices of x, which has any type, at the given positions of one axis. A negative axis or
 * index counts from the end, and an index beyond the axis gives zeros.
 * @param indicesDesc Is int32 or int64.
 * @param yDesc Has x's lengths, with those of the indices in the place of the axis. For a single
 * index it may instead lack the axis. */
MIOPEN_EXPORT miopenStatus_t tandemGather(miopenHandle_t handle, int axis,
                                          miopenTensorDescriptor_t xDesc, const void* x,
                                          miopenTensorDescriptor_t indicesDesc, const void* indices,
                                          miopenTensorDescriptor_t yDesc, void* y);

/** Pads x, which has any type, to y's lengths. Negative padding crops x before the rest is added.
 * @param before Has, in host memory, the padding at the start of each axis. y's length gives that
 * at the end.
 * @param value Is the constant, as a host value of x's type. Null means 0. */
MIOPEN_EXPORT miopenStatus_t tandemPad(miopenHandle_t handle, tandemPadMode_t mode,
                                       const int64_t* before, const void* value,
                                       miopenTensorDescriptor_t xDesc, const void* x,
                                       miopenTensorDescriptor_t yDesc, void* y);

/** Resizes x to y's lengths, along any axes. Positions are computed exactly, and one beyond x reads
 * its edge. The data is fp16, bf16, fp32 or fp64, or in the modes that do not interpolate any type.
 * @param scales Is null for the ratios of the lengths. Otherwise it has a scale for each axis, in
 * host memory, which must take x's length to within 1 of y's. A scale that is the float nearest to
 * the lengths' ratio, or to a fraction with a denominator up to 1,000, stands for that exactly. */
MIOPEN_EXPORT miopenStatus_t tandemResize(miopenHandle_t handle, tandemResizeMode_t mode,
                                          tandemResizeCoordinates_t coordinates,
                                          const float* scales, miopenTensorDescriptor_t xDesc,
                                          const void* x, miopenTensorDescriptor_t yDesc, void* y);

#ifdef __cplusplus
}
#endif

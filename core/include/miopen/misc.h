/** @file
 * The operators that MIOpen has in beta and that need no descriptor of their own: concatenation,
 * GLU, RoPE, the k-th value, the gradients of PReLU and of indexing, and the margin losses.
 *
 * Tensors may have any strides. Unless a function says otherwise, data is fp32, fp16, bf16 or fp64.
 * The arithmetic is fp32, or fp64 if a tensor is, and a result is rounded once as it is stored. */
#pragma once

#include <miopen/types.h>

#ifdef __cplusplus
/** A parameter's default, which only C++ has. */
#define MIOPEN_DEFAULT_ARGUMENT(value) = (value)
extern "C" {
#else
#define MIOPEN_DEFAULT_ARGUMENT(value)
#endif

/** What a loss makes of its terms. */
typedef enum {
    MIOPEN_LOSS_REDUCTION_NONE = 0, /**< The output has an element for each term. */
    MIOPEN_LOSS_REDUCTION_SUM = 1,
    MIOPEN_LOSS_REDUCTION_MEAN = 2,
} miopenLossReductionMode_t;

/** Joins any number of tensors of any one type, in order, along the axis `dim`. Both arrays are in
 * host memory. */
MIOPEN_EXPORT miopenStatus_t miopenCatForward(miopenHandle_t handle, int32_t xCount,
                                              const miopenTensorDescriptor_t* xDescs,
                                              const void* const* xs, miopenTensorDescriptor_t yDesc,
                                              void* y, int32_t dim);

/** output = a * logistic(b), where a and b are the halves of the input along `dim`. */
MIOPEN_EXPORT miopenStatus_t miopenGLUForward(miopenHandle_t handle,
                                              miopenTensorDescriptor_t inputDesc, const void* input,
                                              miopenTensorDescriptor_t outputDesc, void* output,
                                              uint32_t dim);

/** Overwrites inputGrad with the gradient of miopenGLUForward. */
MIOPEN_EXPORT miopenStatus_t
miopenGLUBackward(miopenHandle_t handle, miopenTensorDescriptor_t inputDesc, const void* input,
                  miopenTensorDescriptor_t outputGradDesc, const void* outputGrad,
                  miopenTensorDescriptor_t inputGradDesc, void* inputGrad, uint32_t dim);

/** Rotary position embedding. In row-major order, neighbours i and i + 1 form a pair:
 *
 *     y[i]     = x[i] * cos[i] - x[i + 1] * sin[i]
 *     y[i + 1] = x[i + 1] * cos[i + 1] + x[i] * sin[i + 1]
 *
 * cos and sin have x's type and an even number of elements, and repeat to cover x. */
MIOPEN_EXPORT miopenStatus_t miopenRoPEForward(miopenHandle_t handle,
                                               miopenTensorDescriptor_t xDesc, const void* x,
                                               miopenTensorDescriptor_t cosDesc, const void* cos,
                                               miopenTensorDescriptor_t sinDesc, const void* sin,
                                               miopenTensorDescriptor_t yDesc, void* y);

/** Overwrites dx with the gradient of miopenRoPEForward. */
MIOPEN_EXPORT miopenStatus_t miopenRoPEBackward(miopenHandle_t handle,
                                                miopenTensorDescriptor_t dyDesc, const void* dy,
                                                miopenTensorDescriptor_t cosDesc, const void* cos,
                                                miopenTensorDescriptor_t sinDesc, const void* sin,
                                                miopenTensorDescriptor_t dxDesc, void* dx);

/** Gives the element that a stable sort along `dim` would put k-th, counting from 1, and its
 * position. -0 sorts below 0, and every NaN last. The data is fp32, fp16 or bf16.
 * @param outputDesc,indicesDesc Have the input's lengths without `dim`, or under `keepDim` with a 1
 * there. The indices are int64.
 * @param dim Counts from the end if it is negative. */
MIOPEN_EXPORT miopenStatus_t miopenKthvalueForward(
    miopenHandle_t handle, miopenTensorDescriptor_t inputDesc, const void* input,
    miopenTensorDescriptor_t outputDesc, void* output, miopenTensorDescriptor_t indicesDesc,
    size_t* indices, size_t k, int32_t dim MIOPEN_DEFAULT_ARGUMENT(-1),
    bool keepDim MIOPEN_DEFAULT_ARGUMENT(false));

/** Gives 0, since the partial sums of miopenPReLUBackward fit in the handle's own memory. */
MIOPEN_EXPORT miopenStatus_t
miopenGetPReLUBackwardWorkspaceSize(miopenHandle_t handle, miopenTensorDescriptor_t inputDesc,
                                    miopenTensorDescriptor_t weightDesc, size_t* sizeInBytes);

/** Overwrites dinput and dweight with the gradients of `input > 0 ? input : weight * input`. Either
 * may be null, and then its descriptor may be too.
 * @param weightDesc Has one axis, of length 1 or of the length of the input's axis 1. */
MIOPEN_EXPORT miopenStatus_t miopenPReLUBackward(
    miopenHandle_t handle, void* workspace, size_t workspaceSizeInBytes,
    miopenTensorDescriptor_t inputDesc, const void* input, miopenTensorDescriptor_t weightDesc,
    const void* weight, miopenTensorDescriptor_t doutputDesc, const void* doutput,
    miopenTensorDescriptor_t dinputDesc, void* dinput, miopenTensorDescriptor_t dweightDesc,
    void* dweight);

/** Gives the workspace of miopenGetitemBackward, which is 0 for up to 2^21 indices a tensor. */
MIOPEN_EXPORT miopenStatus_t
miopenGetGetitemWorkspaceSize(miopenHandle_t handle, uint32_t indexCount,
                              const miopenTensorDescriptor_t* indexDescs, size_t* sizeInBytes);

/** Adds dy into dx, as the gradient of indexing with arrays of integers. With a and z the first and
 * the last of `dims`, the element of dy at the coordinates c goes to these coordinates of dx:
 *
 * | Axis of dx | Coordinate |
 * |---|---|
 * | dims[j] | indexs[j][c[a]], which counts from the end if it is negative |
 * | Any other after z | c[a + 1], c[a + 2] and so on |
 * | Any other, k | c[k] |
 *
 * Elements with one destination are added in their order, and those with none in dx are skipped.
 * The arrays of descriptors, buffers, `dims` and `slices` are in host memory.
 * @param indexDescs Are all alike: int32 or int64, with one axis as long as dy's axis a.
 * @param errorDesc Is int32, with an element for each index tensor. That element becomes -1 if the
 * tensor holds an index beyond its axis, and otherwise keeps its value.
 * @param slices Holds groups of axis, start, end and step. The step multiplies the coordinate on
 * that axis, and the start and the end have no effect.
 * @param offset Is added to the coordinate on dx's axis 0, before any step. */
MIOPEN_EXPORT miopenStatus_t
miopenGetitemBackward(miopenHandle_t handle, void* workspace, size_t workspaceSizeInBytes,
                      miopenTensorDescriptor_t dyDesc, const void* dy, uint32_t indexCount,
                      const miopenTensorDescriptor_t* indexDescs, const void* const* indexs,
                      miopenTensorDescriptor_t dxDesc, void* dx, miopenTensorDescriptor_t errorDesc,
                      void* error, uint32_t dimCount, const int32_t* dims, uint32_t sliceCount,
                      const int32_t* slices, uint32_t offset);

/** Gives 0, since the partial sums of miopenSoftMarginLossForward fit in the handle's memory. */
MIOPEN_EXPORT miopenStatus_t miopenGetSoftMarginLossForwardWorkspaceSize(
    miopenHandle_t handle, miopenTensorDescriptor_t inputDesc, miopenTensorDescriptor_t targetDesc,
    miopenTensorDescriptor_t outputDesc, miopenLossReductionMode_t reduction, size_t* sizeInBytes);

/** The loss whose terms are log(1 + exp(-input * target)), computed so that none overflows. */
MIOPEN_EXPORT miopenStatus_t miopenSoftMarginLossForward(
    miopenHandle_t handle, miopenTensorDescriptor_t inputDesc, const void* input,
    miopenTensorDescriptor_t targetDesc, const void* target, miopenTensorDescriptor_t outputDesc,
    void* output, miopenLossReductionMode_t reduction,
    void* workspace MIOPEN_DEFAULT_ARGUMENT(nullptr),
    size_t workspaceSizeInBytes MIOPEN_DEFAULT_ARGUMENT(0));

/** Overwrites dinput with the gradient of miopenSoftMarginLossForward.
 * @param doutputDesc Has the input's lengths. For a sum or a mean it may also have one element. */
MIOPEN_EXPORT miopenStatus_t miopenSoftMarginLossBackward(
    miopenHandle_t handle, miopenTensorDescriptor_t inputDesc, const void* input,
    miopenTensorDescriptor_t targetDesc, const void* target, miopenTensorDescriptor_t doutputDesc,
    const void* doutput, miopenTensorDescriptor_t dinputDesc, void* dinput,
    miopenLossReductionMode_t reduction);

/** Gives the workspace of miopenMultiMarginLossForward, which is 0 unless it sums over millions of
 * samples. `weightDesc` may be null. */
MIOPEN_EXPORT miopenStatus_t miopenGetMultiMarginLossForwardWorkspaceSize(
    miopenHandle_t handle, miopenTensorDescriptor_t inputDesc, miopenTensorDescriptor_t targetDesc,
    miopenTensorDescriptor_t weightDesc, miopenTensorDescriptor_t outputDesc, long p, float margin,
    miopenLossReductionMode_t reduction, size_t* sizeInBytes);

/** The multi-class hinge loss of an N x C input. A sample x of the class y has the term
 * weight[y] / C times the sum over the other classes c of max(0, margin - x[y] + x[c])^p.
 * @param targetDesc Has N classes, in int64. A class beyond 0 to C - 1 makes its term NaN.
 * @param weight Has C elements. Null means ones, and then the descriptor may be null too.
 * @param p Is 1 or 2. */
MIOPEN_EXPORT miopenStatus_t miopenMultiMarginLossForward(
    miopenHandle_t handle, miopenTensorDescriptor_t inputDesc, const void* input,
    miopenTensorDescriptor_t targetDesc, const void* target, miopenTensorDescriptor_t weightDesc,
    const void* weight, miopenTensorDescriptor_t outputDesc, void* output, long p, float margin,
    miopenLossReductionMode_t reduction, void* workspace, size_t workspaceSizeInBytes);

#ifdef __cplusplus
}
#endif

/** @file
 * One step of Adam or AdamW on one tensor of parameters.
 *
 * The parameters and the moments share a type, which is fp32, fp16, bf16 or fp64. The gradient has
 * it too, unless gradScaleDesc or foundInfDesc is given. Elements are matched in row-major order,
 * so packed tensors need only have equal counts. An output may be its own input.
 *
 * A null buffer leaves out any of these, and then its descriptor may be null too:
 *
 * | Tensor | Holds | Effect |
 * |---|---|---|
 * | stateStep | One int32 | The step t is its value plus 1, and is written back. Without it, t is
 * `state_step`, which starts at 1. |
 * | gradScale | One int32, or one number of its descriptor's floating-point type | The gradient is
 * divided by it. |
 * | foundInf | One byte, or one number of its descriptor's floating-point type | If it is not 0,
 * each output becomes a copy of its input, the step included. |
 * | paramOutFloat16 | fp16 | It gets the stored parameters, rounded. |
 */
#pragma once

#include <miopen/types.h>

#ifdef __cplusplus
extern "C" {
#endif

/** PyTorch's Adam and AdamW, in place. With g the gradient, or its negative under `maximize`:
 *
 *     param -= lr * weight_decay * param    under adamw, and otherwise g += weight_decay * param
 *     expAvg = beta1 * expAvg + (1 - beta1) * g
 *     expAvgSq = beta2 * expAvgSq + (1 - beta2) * g * g
 *     param -= lr / (1 - beta1^t) * expAvg / (sqrt(expAvgSq / (1 - beta2^t)) + eps)
 *
 * @param maxExpAvgSq Is used only under `amsgrad`. It keeps the largest expAvgSq so far, and takes
 * its place in the last line. */
MIOPEN_EXPORT miopenStatus_t miopenFusedAdam(
    miopenHandle_t handle, miopenTensorDescriptor_t paramDesc, void* param,
    miopenTensorDescriptor_t gradDesc, const void* grad, miopenTensorDescriptor_t expAvgDesc,
    void* expAvg, miopenTensorDescriptor_t expAvgSqDesc, void* expAvgSq,
    miopenTensorDescriptor_t maxExpAvgSqDesc, void* maxExpAvgSq,
    miopenTensorDescriptor_t stateStepDesc, void* stateStep, unsigned int state_step, float lr,
    float beta1, float beta2, float weight_decay, float eps, bool amsgrad, bool maximize,
    bool adamw, miopenTensorDescriptor_t gradScaleDesc, const void* gradScale,
    miopenTensorDescriptor_t foundInfDesc, const void* foundInf);

/** miopenFusedAdam with outputs of its own. */
MIOPEN_EXPORT miopenStatus_t miopenFusedAdamWithOutput(
    miopenHandle_t handle, miopenTensorDescriptor_t paramInDesc, void* paramIn,
    miopenTensorDescriptor_t paramOutDesc, void* paramOut,
    miopenTensorDescriptor_t paramOutFloat16Desc, void* paramOutFloat16,
    miopenTensorDescriptor_t gradInDesc, const void* gradIn, miopenTensorDescriptor_t expAvgInDesc,
    void* expAvgIn, miopenTensorDescriptor_t expAvgOutDesc, void* expAvgOut,
    miopenTensorDescriptor_t expAvgSqInDesc, void* expAvgSqIn,
    miopenTensorDescriptor_t expAvgSqOutDesc, void* expAvgSqOut,
    miopenTensorDescriptor_t maxExpAvgSqInDesc, void* maxExpAvgSqIn,
    miopenTensorDescriptor_t maxExpAvgSqOutDesc, void* maxExpAvgSqOut,
    miopenTensorDescriptor_t stateStepInDesc, void* stateStepIn,
    miopenTensorDescriptor_t stateStepOutDesc, void* stateStepOut, unsigned int state_step,
    float lr, float beta1, float beta2, float weight_decay, float eps, bool amsgrad, bool maximize,
    bool adamw, miopenTensorDescriptor_t gradScaleDesc, const void* gradScale,
    miopenTensorDescriptor_t foundInfDesc, const void* foundInf);

/** The AdamW of the Transformers library, in place. It has miopenFusedAdam's moments, and then:
 *
 *     param -= s * expAvg / (sqrt(expAvgSq) + eps)
 *     param -= lr * weight_decay * param
 *
 * s is lr * sqrt(1 - beta2^t) / (1 - beta1^t) under `correct_bias`, and otherwise lr. */
MIOPEN_EXPORT miopenStatus_t miopenTransformersAdamW(
    miopenHandle_t handle, miopenTensorDescriptor_t paramDesc, void* param,
    miopenTensorDescriptor_t gradDesc, const void* grad, miopenTensorDescriptor_t expAvgDesc,
    void* expAvg, miopenTensorDescriptor_t expAvgSqDesc, void* expAvgSq,
    miopenTensorDescriptor_t stateStepDesc, void* stateStep, unsigned int state_step, float lr,
    float beta1, float beta2, float weight_decay, float eps, bool correct_bias,
    miopenTensorDescriptor_t gradScaleDesc, const void* gradScale,
    miopenTensorDescriptor_t foundInfDesc, const void* foundInf);

/** miopenTransformersAdamW with outputs of its own.
 * @param step_size Is s, unless it is negative. */
MIOPEN_EXPORT miopenStatus_t miopenTransformersAdamWWithOutput(
    miopenHandle_t handle, miopenTensorDescriptor_t paramInDesc, void* paramIn,
    miopenTensorDescriptor_t paramOutDesc, void* paramOut,
    miopenTensorDescriptor_t paramOutFloat16Desc, void* paramOutFloat16,
    miopenTensorDescriptor_t gradInDesc, const void* gradIn, miopenTensorDescriptor_t expAvgInDesc,
    void* expAvgIn, miopenTensorDescriptor_t expAvgOutDesc, void* expAvgOut,
    miopenTensorDescriptor_t expAvgSqInDesc, void* expAvgSqIn,
    miopenTensorDescriptor_t expAvgSqOutDesc, void* expAvgSqOut,
    miopenTensorDescriptor_t stateStepInDesc, void* stateStepIn,
    miopenTensorDescriptor_t stateStepOutDesc, void* stateStepOut, unsigned int state_step,
    float lr, float beta1, float beta2, float weight_decay, float eps, float step_size,
    bool correct_bias, miopenTensorDescriptor_t gradScaleDesc, const void* gradScale,
    miopenTensorDescriptor_t foundInfDesc, const void* foundInf);

#ifdef __cplusplus
}
#endif

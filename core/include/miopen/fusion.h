/** @file
 * Chains of operators that run as one. Create a plan, add its operators in order, and compile it;
 * then fill an arguments object and execute. Arguments can change without compiling again. */
#pragma once

#include <miopen/activation.h>
#include <miopen/batch_norm.h>
#include <miopen/convolution.h>

#ifdef __cplusplus
extern "C" {
#endif

/** A chain of operators on one input. */
MIOPEN_DECLARE_OBJECT(miopenFusionPlanDescriptor)

/** An operator. It belongs to its plan, and ends with it. */
MIOPEN_DECLARE_OBJECT(miopenFusionOpDescriptor)

/** Named by MIOpen's API, but taken by none of its functions. */
MIOPEN_DECLARE_OBJECT(miopenOperatorDescriptor)

/** The buffers and scalars of a plan's operators, stored by their positions in the chain. */
MIOPEN_DECLARE_OBJECT(miopenOperatorArgs)

/** How operators combine. A vertical plan feeds each one's output to the next. */
typedef enum {
    miopenVerticalFusion = 0,
    miopenHorizontalFusion = 1,
} miopenFusionDirection_t;

/** Makes an empty plan for an input, whose descriptor it copies. */
MIOPEN_EXPORT miopenStatus_t miopenCreateFusionPlan(miopenFusionPlanDescriptor_t* fusePlanDesc,
                                                    miopenFusionDirection_t fuseDirection,
                                                    miopenTensorDescriptor_t inputDesc);

/** Ends a plan and its operators. */
MIOPEN_EXPORT miopenStatus_t miopenDestroyFusionPlan(miopenFusionPlanDescriptor_t fusePlanDesc);

/** Appends a convolution, whose output is packed in the layout of its input. */
MIOPEN_EXPORT miopenStatus_t miopenCreateOpConvForward(miopenFusionPlanDescriptor_t fusePlanDesc,
                                                       miopenFusionOpDescriptor_t* convOp,
                                                       miopenConvolutionDescriptor_t convDesc,
                                                       miopenTensorDescriptor_t wDesc);

/** Appends the addition of a tensor, usually of lengths 1, K, 1, 1. */
MIOPEN_EXPORT miopenStatus_t miopenCreateOpBiasForward(miopenFusionPlanDescriptor_t fusePlanDesc,
                                                       miopenFusionOpDescriptor_t* biasOp,
                                                       miopenTensorDescriptor_t bDesc);

/** Appends batch normalisation with given statistics. */
MIOPEN_EXPORT miopenStatus_t miopenCreateOpBatchNormInference(
    miopenFusionPlanDescriptor_t fusePlanDesc, miopenFusionOpDescriptor_t* bnOp,
    miopenBatchNormMode_t bn_mode, miopenTensorDescriptor_t bnScaleBiasMeanVarDesc);

/** Appends batch normalisation by the batch's own statistics. Its parameters are floats, shaped as
 * by miopenDeriveBNTensorDescriptor. */
MIOPEN_EXPORT miopenStatus_t miopenCreateOpBatchNormForward(
    miopenFusionPlanDescriptor_t fusePlanDesc, miopenFusionOpDescriptor_t* bnFwdOp,
    miopenBatchNormMode_t bn_mode, bool runningMeanVariance);

/** Appends the gradient of that. The plan's input is then dy, and its output dx. */
MIOPEN_EXPORT miopenStatus_t
miopenCreateOpBatchNormBackward(miopenFusionPlanDescriptor_t fusePlanDesc,
                                miopenFusionOpDescriptor_t* bnBwdOp, miopenBatchNormMode_t bn_mode);

/** Appends the gradient of the activation that followed a batch normalisation. It is added after
 * batch norm's gradient, and applied before it. */
MIOPEN_EXPORT miopenStatus_t miopenCreateOpActivationBackward(
    miopenFusionPlanDescriptor_t fusePlanDesc, miopenFusionOpDescriptor_t* activBwdOp,
    miopenActivationMode_t mode);

/** Appends an activation. Its parameters come with the arguments. */
MIOPEN_EXPORT miopenStatus_t miopenCreateOpActivationForward(
    miopenFusionPlanDescriptor_t fusePlanDesc, miopenFusionOpDescriptor_t* activFwdOp,
    miopenActivationMode_t mode);

/** Gives the operator at a position, counted from 0. */
MIOPEN_EXPORT miopenStatus_t miopenFusionPlanGetOp(miopenFusionPlanDescriptor_t fusePlanDesc,
                                                   int op_idx, miopenFusionOpDescriptor_t* op);

/** Lists algorithm values that miopenFusionPlanConvolutionSetAlgo takes. */
MIOPEN_EXPORT miopenStatus_t
miopenFusionPlanConvolutionGetAlgo(miopenFusionPlanDescriptor_t fusePlanDesc, int requestAlgoCount,
                                   int* returnedAlgoCount, miopenConvFwdAlgorithm_t* returnedAlgos);

/** Accepts any algorithm. The plan chooses its own kernel. */
MIOPEN_EXPORT miopenStatus_t miopenFusionPlanConvolutionSetAlgo(
    miopenFusionPlanDescriptor_t fusePlanDesc, miopenConvFwdAlgorithm_t algo);

/** Gives the most workspace that miopenExecuteFusionPlan_v2 can use; a plan also runs with none.
 * The plan need not be compiled, and `algo` is ignored. */
MIOPEN_EXPORT miopenStatus_t
miopenFusionPlanGetWorkSpaceSize(miopenHandle_t handle, miopenFusionPlanDescriptor_t fusePlanDesc,
                                 size_t* workSpaceSize, miopenConvFwdAlgorithm_t algo);

/** Chooses and builds the plan's kernels. Gives miopenStatusUnsupportedOp for a chain that cannot
 * be fused. */
MIOPEN_EXPORT miopenStatus_t miopenCompileFusionPlan(miopenHandle_t handle,
                                                     miopenFusionPlanDescriptor_t fusePlanDesc);

/** Makes an empty arguments object. */
MIOPEN_EXPORT miopenStatus_t miopenCreateOperatorArgs(miopenOperatorArgs_t* args);

/** Ends an arguments object. */
MIOPEN_EXPORT miopenStatus_t miopenDestroyOperatorArgs(miopenOperatorArgs_t args);

/** Sets a convolution's weights and its factors, which are host floats. Null factors mean 1 and 0.
 */
MIOPEN_EXPORT miopenStatus_t miopenSetOpArgsConvForward(miopenOperatorArgs_t args,
                                                        miopenFusionOpDescriptor_t convOp,
                                                        const void* alpha, const void* beta,
                                                        const void* w);

/** Sets the tensor that a bias operator adds. The factors are not read. */
MIOPEN_EXPORT miopenStatus_t miopenSetOpArgsBiasForward(miopenOperatorArgs_t args,
                                                        miopenFusionOpDescriptor_t biasOp,
                                                        const void* alpha, const void* beta,
                                                        const void* bias);

/** Sets the parameters and statistics of a batch normalisation. The factors are not read. */
MIOPEN_EXPORT miopenStatus_t miopenSetOpArgsBatchNormInference(
    miopenOperatorArgs_t args, miopenFusionOpDescriptor_t bnOp, const void* alpha, const void* beta,
    const void* bnScale, const void* bnBias, const void* estimatedMean,
    const void* estimatedVariance, double epsilon);

/** Sets the arguments of a training step. The saved pair may be null; the running pair is used only
 * if the operator was created with it. The factors `alpha` and `beta` are not read. */
MIOPEN_EXPORT miopenStatus_t miopenSetOpArgsBatchNormForward(
    miopenOperatorArgs_t args, miopenFusionOpDescriptor_t bnOp, const void* alpha, const void* beta,
    const void* bnScale, const void* bnBias, void* savedMean, void* savedInvVariance,
    void* runningMean, void* runningVariance, double expAvgFactor, double epsilon);

/** Sets the arguments of batch norm's gradient; x is described like dy. Without the saved pair, the
 * statistics are recomputed with an epsilon of 1e-5. The factors are not read. */
MIOPEN_EXPORT miopenStatus_t miopenSetOpArgsBatchNormBackward(
    miopenOperatorArgs_t args, miopenFusionOpDescriptor_t bnOp, const void* alpha, const void* beta,
    const void* x, const void* bnScale, const void* bnBias, void* resultBnScaleDiff,
    void* resultBnBiasDiff, const void* savedMean, const void* savedInvVariance);

/** Sets the three parameters of an activation's gradient. No other argument is read: y is
 * recomputed from batch norm's x. */
MIOPEN_EXPORT miopenStatus_t miopenSetOpArgsActivBackward(miopenOperatorArgs_t args,
                                                          miopenFusionOpDescriptor_t activBwdOp,
                                                          const void* alpha, const void* beta,
                                                          const void* y, const void* reserved,
                                                          double activAlpha, double activBeta,
                                                          double activGamma);

/** Sets the three parameters of an activation. The factors `alpha` and `beta` are not read. */
MIOPEN_EXPORT miopenStatus_t miopenSetOpArgsActivForward(miopenOperatorArgs_t args,
                                                         miopenFusionOpDescriptor_t activFwdOp,
                                                         const void* alpha, const void* beta,
                                                         double activAlpha, double activBeta,
                                                         double activGamma);

/** Runs a compiled plan. The descriptors must equal the plan's input and output. */
MIOPEN_EXPORT miopenStatus_t miopenExecuteFusionPlan(miopenHandle_t handle,
                                                     miopenFusionPlanDescriptor_t fusePlanDesc,
                                                     miopenTensorDescriptor_t inputDesc,
                                                     const void* input,
                                                     miopenTensorDescriptor_t outputDesc,
                                                     void* output, miopenOperatorArgs_t args);

/** The same, with a workspace. */
MIOPEN_EXPORT miopenStatus_t miopenExecuteFusionPlan_v2(
    miopenHandle_t handle, miopenFusionPlanDescriptor_t fusePlanDesc,
    miopenTensorDescriptor_t inputDesc, const void* input, miopenTensorDescriptor_t outputDesc,
    void* output, miopenOperatorArgs_t args, void* workspace, size_t workspaceSize);

/** y = activation(alpha1 * conv(x, w) + alpha2 * z + bias), without a plan. The factors are host
 * floats, and null means 1. `zDesc` must equal `yDesc`. If alpha2 is 0, z is not read. A null
 * bias is left out, and then `biasDesc` is not read. */
MIOPEN_EXPORT miopenStatus_t miopenConvolutionBiasActivationForward(
    miopenHandle_t handle, const void* alpha1, miopenTensorDescriptor_t xDesc, const void* x,
    miopenTensorDescriptor_t wDesc, const void* w, miopenConvolutionDescriptor_t convDesc,
    miopenConvFwdAlgorithm_t algo, void* workspace, size_t workspaceSizeInBytes, const void* alpha2,
    miopenTensorDescriptor_t zDesc, const void* z, miopenTensorDescriptor_t biasDesc,
    const void* bias, miopenActivationDescriptor_t activationDesc, miopenTensorDescriptor_t yDesc,
    void* y);

#ifdef __cplusplus
}
#endif

/** @file
 * Find 2.0: describe a problem once, find its solutions, and run one by naming its buffers. A
 * solution holds the whole problem, so it can be saved, and run on another handle or in another
 * process. */
#pragma once

#include <miopen/activation.h>
#include <miopen/batch_norm.h>
#include <miopen/convolution_immediate.h>
#include <miopen/mha.h>
#include <miopen/softmax.h>

#ifdef __cplusplus
extern "C" {
#endif

/** An operator, or a chain of them, with the descriptors of its tensors. */
MIOPEN_DECLARE_OBJECT(miopenProblem)

/** How miopenFindSolutions searches. */
MIOPEN_DECLARE_OBJECT(miopenFindOptions)

/** A problem, and a solver for it. It outlives the problem, the options and the handle. */
MIOPEN_DECLARE_OBJECT(miopenSolution)

/** The pass that a problem stands for. */
typedef enum {
    miopenProblemDirectionForward = 0, /**< For batch norm, training. */
    miopenProblemDirectionBackward = 1,
    miopenProblemDirectionBackwardWeights = 2,
    miopenProblemDirectionInference = 4, /**< For batch norm. */
} miopenProblemDirection_t;

/** The role of a tensor or a scalar. A convolution's keep their forward names in every direction.
 * C99 has no enumerators as large as the last four. */
__extension__ typedef enum {
    miopenTensorArgumentIdInvalid = 0,
    miopenTensorConvolutionX = 1,
    miopenTensorConvolutionW = 2,
    miopenTensorConvolutionY = 3,
    miopenTensorMhaK = 4,
    miopenTensorMhaQ = 5,
    miopenTensorMhaV = 6,
    miopenTensorMhaDescaleK = 7,
    miopenTensorMhaDescaleQ = 8,
    miopenTensorMhaDescaleV = 9,
    miopenTensorMhaDescaleS = 10,
    miopenTensorMhaScaleS = 11,
    miopenTensorMhaScaleO = 12,
    miopenTensorMhaDropoutProbability = 13,
    miopenTensorMhaDropoutSeed = 14,
    miopenTensorMhaDropoutOffset = 15,
    miopenTensorMhaO = 16,
    miopenTensorMhaAmaxO = 17,
    miopenTensorMhaAmaxS = 18,
    miopenTensorMhaM = 19,
    miopenTensorMhaZInv = 20,
    miopenTensorMhaDO = 21,
    miopenTensorMhaDescaleO = 22,
    miopenTensorMhaDescaleDO = 23,
    miopenTensorMhaDescaleDS = 24,
    miopenTensorMhaScaleDS = 25,
    miopenTensorMhaScaleDQ = 26,
    miopenTensorMhaScaleDK = 27,
    miopenTensorMhaScaleDV = 28,
    miopenTensorMhaDQ = 29,
    miopenTensorMhaDK = 30,
    miopenTensorMhaDV = 31,
    miopenTensorMhaAmaxDQ = 32,
    miopenTensorMhaAmaxDK = 33,
    miopenTensorMhaAmaxDV = 34,
    miopenTensorMhaAmaxDS = 35,
    miopenTensorMhaBias = 36,
    miopenTensorActivationX = 37,
    miopenTensorActivationY = 38,
    miopenTensorActivationDX = 39,
    miopenTensorActivationDY = 40,
    miopenTensorBiasX = 41,
    miopenTensorBiasY = 42,
    miopenTensorBias = 43,
    miopenTensorSoftmaxX = 44,
    miopenTensorSoftmaxY = 45,
    miopenTensorSoftmaxDX = 46,
    miopenTensorSoftmaxDY = 47,
    miopenTensorBatchnormX = 48,
    miopenTensorBatchnormY = 49,
    miopenTensorBatchnormRunningMean = 50,
    miopenTensorBatchnormRunningVariance = 51,
    miopenTensorBatchnormSavedMean = 52,
    miopenTensorBatchnormSavedVariance = 53,
    miopenTensorBatchnormScale = 54,
    miopenTensorBatchnormScaleDiff = 55,
    miopenTensorBatchnormEstimatedMean = 56,
    miopenTensorBatchnormEstimatedVariance = 57,
    miopenTensorBatchnormBias = 58,
    miopenTensorBatchnormBiasDiff = 59,
    miopenTensorBatchnormDX = 60,
    miopenTensorBatchnormDY = 61,
    miopenTensorArgumentIsScalar = 0x80000000U, /**< This bit marks a value on the host. */
    miopenTensorMhaMask = 0x80000001U,          /**< A miopenMhaMask_t. The next two are doubles. */
    miopenScalarBatchnormExpAvgFactor = 0x80000002U,
    miopenScalarBatchnormEpsilon = 0x80000003U,
} miopenTensorArgumentId_t;

/** What comes first among the solutions found. */
typedef enum {
    miopenFindResultsOrderByTime = 0,
    miopenFindResultsOrderByWorkspaceSize = 1,
} miopenFindResultsOrder_t;

/** One buffer or scalar of a run. */
typedef struct miopenTensorArgument_t {
    miopenTensorArgumentId_t id;
    miopenTensorDescriptor_t* descriptor; /**< Null means the problem's own. */
    void* buffer;
} miopenTensorArgument_t;

/** Makes a convolution problem, which needs descriptors for X, W and Y. */
MIOPEN_EXPORT miopenStatus_t miopenCreateConvProblem(miopenProblem_t* problem,
                                                     miopenConvolutionDescriptor_t operatorDesc,
                                                     miopenProblemDirection_t direction);

/** Makes an attention, forward or backward, in fp32, fp16 or bf16. It needs descriptors for Q, K, V
 * and O, and backward for M, ZInv, DO, DQ, DK and DV too. Every other argument is optional. */
MIOPEN_EXPORT miopenStatus_t miopenCreateMhaProblem(miopenProblem_t* problem,
                                                    miopenMhaDescriptor_t operatorDesc,
                                                    miopenProblemDirection_t direction);

/** Ends a problem. */
MIOPEN_EXPORT miopenStatus_t miopenDestroyProblem(miopenProblem_t problem);

/** Copies a descriptor into a problem that is not yet fused. A second one for an id is ignored. */
MIOPEN_EXPORT miopenStatus_t miopenSetProblemTensorDescriptor(miopenProblem_t problem,
                                                              miopenTensorArgumentId_t id,
                                                              miopenTensorDescriptor_t descriptor);

#ifdef MIOPEN_BETA_API
/** Makes a softmax, forward or backward. */
MIOPEN_EXPORT miopenStatus_t miopenCreateSoftmaxProblem(miopenProblem_t* problem,
                                                        miopenSoftmaxDescriptor_t operatorDesc,
                                                        miopenProblemDirection_t direction);

/** Makes the addition of a bias, to be fused after a convolution. */
MIOPEN_EXPORT miopenStatus_t miopenCreateBiasProblem(miopenProblem_t* problem,
                                                     miopenProblemDirection_t direction);

/** Makes a batch normalisation, to be fused after a convolution or before an activation. */
MIOPEN_EXPORT miopenStatus_t miopenCreateBatchnormProblem(miopenProblem_t* problem,
                                                          miopenBatchNormMode_t mode,
                                                          bool runningMeanVariance,
                                                          miopenProblemDirection_t direction);

/** Makes an activation, to be fused after a convolution or a batch normalisation. */
MIOPEN_EXPORT miopenStatus_t
miopenCreateActivationProblem(miopenProblem_t* problem, miopenActivationDescriptor_t operatorDesc,
                              miopenProblemDirection_t direction);

/** Appends a copy of `problem2` to `problem1`. Each stage reads the output of the one before, so a
 * run names only the first input, the last output and the parameters. */
MIOPEN_EXPORT miopenStatus_t miopenFuseProblems(miopenProblem_t problem1, miopenProblem_t problem2);
#endif

/** Makes options for no tuning, results by time, and any workspace. */
MIOPEN_EXPORT miopenStatus_t miopenCreateFindOptions(miopenFindOptions_t* options);

/** Ends an options object. */
MIOPEN_EXPORT miopenStatus_t miopenDestroyFindOptions(miopenFindOptions_t options);

/** Any value but 0 asks for a search of each solver's configurations. */
MIOPEN_EXPORT miopenStatus_t miopenSetFindOptionTuning(miopenFindOptions_t options, int value);

/** Sets the order of the results. */
MIOPEN_EXPORT miopenStatus_t miopenSetFindOptionResultsOrder(miopenFindOptions_t options,
                                                             miopenFindResultsOrder_t value);

/** Leaves out the solutions that need more than `value` bytes of workspace. */
MIOPEN_EXPORT miopenStatus_t miopenSetFindOptionWorkspaceLimit(miopenFindOptions_t options,
                                                               size_t value);

/** Lends the search a workspace, whose size then replaces any limit. */
MIOPEN_EXPORT miopenStatus_t miopenSetFindOptionPreallocatedWorkspace(miopenFindOptions_t options,
                                                                      void* buffer, size_t size);

/** Lends the search a tensor's buffer; outputs may be overwritten. A second one for an id is
 * ignored. */
MIOPEN_EXPORT miopenStatus_t miopenSetFindOptionPreallocatedTensor(miopenFindOptions_t options,
                                                                   miopenTensorArgumentId_t id,
                                                                   void* buffer);

/** Accepts either value. A saved solution holds no binaries: it runs on any device, with kernels
 * from the kernel cache. */
MIOPEN_EXPORT miopenStatus_t miopenSetFindOptionAttachBinaries(miopenFindOptions_t options,
                                                               unsigned attach);

/** Gives up to `maxSolutions` solutions, each of which the caller destroys; none for a chain that
 * does not fuse. `options` and `numSolutions` may be null. */
MIOPEN_EXPORT miopenStatus_t miopenFindSolutions(miopenHandle_t handle, miopenProblem_t problem,
                                                 miopenFindOptions_t options,
                                                 miopenSolution_t* solutions, size_t* numSolutions,
                                                 size_t maxSolutions);

/** Runs a solution on `nInputs` arguments, in any order. */
MIOPEN_EXPORT miopenStatus_t miopenRunSolution(miopenHandle_t handle, miopenSolution_t solution,
                                               size_t nInputs,
                                               const miopenTensorArgument_t* tensors,
                                               void* workspace, size_t workspaceSize);

/** Ends a solution. */
MIOPEN_EXPORT miopenStatus_t miopenDestroySolution(miopenSolution_t solution);

/** Gives the bytes that miopenSaveSolution writes. */
MIOPEN_EXPORT miopenStatus_t miopenGetSolutionSize(miopenSolution_t solution, size_t* size);

/** Writes a solution as opaque bytes. */
MIOPEN_EXPORT miopenStatus_t miopenSaveSolution(miopenSolution_t solution, char* data);

/** Makes a solution from saved bytes. Damaged ones give a failure. */
MIOPEN_EXPORT miopenStatus_t miopenLoadSolution(miopenSolution_t* solution, const char* data,
                                                size_t size);

/** Gives the bytes of workspace that a run needs. */
MIOPEN_EXPORT miopenStatus_t miopenGetSolutionWorkspaceSize(miopenSolution_t solution,
                                                            size_t* workspaceSize);

/** Gives the milliseconds that a run took in the search, or infinity if it was not timed. */
MIOPEN_EXPORT miopenStatus_t miopenGetSolutionTime(miopenSolution_t solution, float* time);

/** Gives the id of a solution's solver. */
MIOPEN_EXPORT miopenStatus_t miopenGetSolutionSolverId(miopenSolution_t solution,
                                                       uint64_t* solverId);

/** Gives the family of a convolution's solver. */
MIOPEN_EXPORT miopenStatus_t miopenGetSolverIdConvAlgorithm(uint64_t solverId,
                                                            miopenConvAlgorithm_t* result);

#ifdef __cplusplus
}
#endif

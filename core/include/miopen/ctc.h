/** @file
 * The loss of connectionist temporal classification, and its gradient. */
#pragma once

#include <miopen/types.h>

#ifdef __cplusplus
extern "C" {
#endif

/** The type of the data, the blank's class, and whether the input is logits. */
MIOPEN_DECLARE_OBJECT(miopenCTCLossDescriptor)

/** There is one algorithm, and its results repeat bit for bit. */
typedef enum {
    MIOPEN_CTC_LOSS_ALGO_DETERMINISTIC = 0,
} miopenCTCLossAlgo_t;

/** Makes a descriptor for fp32 logits whose blank is class 0. */
MIOPEN_EXPORT miopenStatus_t miopenCreateCTCLossDescriptor(miopenCTCLossDescriptor_t* ctcLossDesc);

/** Ends a descriptor. */
MIOPEN_EXPORT miopenStatus_t miopenDestroyCTCLossDescriptor(miopenCTCLossDescriptor_t ctcLossDesc);

/** Sets every field. A blank outside the classes means the nearest one. With the softmax layer the
 * input is logits. Without, it is the logarithms of probabilities, and the gradient is with respect
 * to the probabilities themselves. */
MIOPEN_EXPORT miopenStatus_t miopenSetCTCLossDescriptor(miopenCTCLossDescriptor_t ctcLossDesc,
                                                        miopenDataType_t dataType,
                                                        int blank_label_id,
                                                        bool apply_softmax_layer);

/** Reads back the fields whose pointers are not null. */
MIOPEN_EXPORT miopenStatus_t miopenGetCTCLossDescriptor(miopenCTCLossDescriptor_t ctcLossDesc,
                                                        miopenDataType_t* dataType,
                                                        int* blank_label_id,
                                                        bool* apply_softmax_layer);

/** Gives the workspace of miopenCTCLoss, and refuses labels that no alignment can produce. */
MIOPEN_EXPORT miopenStatus_t miopenGetCTCLossWorkspaceSize(
    miopenHandle_t handle, miopenTensorDescriptor_t probsDesc,
    miopenTensorDescriptor_t gradientsDesc, const int* labels, const int* labelLengths,
    const int* inputLengths, miopenCTCLossAlgo_t algo, miopenCTCLossDescriptor_t ctcLossDesc,
    size_t* workSpaceSize);

/** Writes -log P(labels) for each sample, and the gradients unless they are null. The tensors have
 * the axes time, batch and class. The labels, joined and without blanks, and both lists of lengths
 * are in host memory, or on HIP in the device's. The call waits until they are copied.
 *
 * A label equal to the blank is not refused: it counts as a label with the blank's probabilities.
 * If every alignment of a sample has the probability 0, as when a label has it at every step, the
 * loss is infinite and the gradients hold NaN. */
MIOPEN_EXPORT miopenStatus_t
miopenCTCLoss(miopenHandle_t handle, miopenTensorDescriptor_t probsDesc, const void* probs,
              const int* labels, const int* labelLengths, const int* inputLengths, void* losses,
              miopenTensorDescriptor_t gradientsDesc, void* gradients, miopenCTCLossAlgo_t algo,
              miopenCTCLossDescriptor_t ctcLossDesc, void* workSpace, size_t workSpaceSize);

#ifdef __cplusplus
}
#endif

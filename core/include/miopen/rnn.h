/** @file
 * The passes of a recurrent network.
 *
 * Training is the forward pass, then the data gradient, then the weight gradient. All three take
 * the same reserve space, and the last two the same workspace, which must be left as they were
 * between them. The backward passes read x, y and the initial states from the reserve space.
 *
 * States are packed, with the lengths layers * directions, batch and hidden size. A null one is
 * zero if it would be read, and is otherwise not written. Only an LSTM has cell states.
 *
 * Both spaces grow with the sum of the sequences' lengths, so the sizes for sequences of full
 * length serve any shorter ones. If the sequences differ in length, a call waits until their
 * lengths are copied to the device. */
#pragma once

#include <miopen/rnn_descriptor.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Whether the forward pass keeps what the gradients need, and applies dropout. */
typedef enum {
    miopenRNNTraining = 0,
    miopenRNNInference = 1,
} miopenRNNFWDMode_t;

/** Gives the sizes whose pointers are not null. Inference needs no reserve space. */
MIOPEN_EXPORT miopenStatus_t miopenGetRNNTempSpaceSizes(
    miopenHandle_t handle, miopenRNNDescriptor_t rnnDesc, miopenSeqTensorDescriptor_t xDesc,
    miopenRNNFWDMode_t fwdMode, size_t* workSpaceSize, size_t* reserveSpaceSize);

/** Runs the network on x, from the states hx and cx to hy and cy. */
MIOPEN_EXPORT miopenStatus_t miopenRNNForward(
    miopenHandle_t handle, miopenRNNDescriptor_t rnnDesc, miopenRNNFWDMode_t fwdMode,
    miopenSeqTensorDescriptor_t xDesc, const void* x, miopenTensorDescriptor_t hDesc,
    const void* hx, void* hy, miopenTensorDescriptor_t cDesc, const void* cx, void* cy,
    miopenSeqTensorDescriptor_t yDesc, void* y, const void* w, size_t weightSpaceSize,
    void* workSpace, size_t workSpaceNumBytes, void* reserveSpace, size_t reserveSpaceNumBytes);

/** Overwrites dx, dhx and dcx with their gradients. */
MIOPEN_EXPORT miopenStatus_t miopenRNNBackwardSeqData(
    miopenHandle_t handle, miopenRNNDescriptor_t rnnDesc, miopenSeqTensorDescriptor_t yDesc,
    const void* y, const void* dy, miopenTensorDescriptor_t hDesc, const void* hx, const void* dhy,
    void* dhx, miopenTensorDescriptor_t cDesc, const void* cx, const void* dcy, void* dcx,
    miopenSeqTensorDescriptor_t xDesc, void* dx, const void* w, size_t weightSpaceSize,
    void* workSpace, size_t workSpaceNumBytes, void* reserveSpace, size_t reserveSpaceNumBytes);

/** Overwrites dw with its gradient. */
MIOPEN_EXPORT miopenStatus_t miopenRNNBackwardWeightsSeqTensor(
    miopenHandle_t handle, miopenRNNDescriptor_t rnnDesc, miopenSeqTensorDescriptor_t xDesc,
    const void* x, miopenTensorDescriptor_t hDesc, const void* hx,
    miopenSeqTensorDescriptor_t yDesc, const void* y, void* dw, size_t weightSpaceSize,
    void* workSpace, size_t workSpaceNumBytes, const void* reserveSpace,
    size_t reserveSpaceNumBytes);

/** Gives a workspace that serves every pass. From here on, sequences are an array with a packed
 * descriptor of batch by width for each step, and the batch never grows. */
MIOPEN_EXPORT miopenStatus_t miopenGetRNNWorkspaceSize(miopenHandle_t handle,
                                                       miopenRNNDescriptor_t rnnDesc,
                                                       int sequenceLen,
                                                       const miopenTensorDescriptor_t* xDesc,
                                                       size_t* numBytes);

/** Gives the reserve space of training. */
MIOPEN_EXPORT miopenStatus_t miopenGetRNNTrainingReserveSize(miopenHandle_t handle,
                                                             miopenRNNDescriptor_t rnnDesc,
                                                             int sequenceLen,
                                                             const miopenTensorDescriptor_t* xDesc,
                                                             size_t* numBytes);

/** Gives the bytes of the sequences, which may also be y's. */
MIOPEN_EXPORT miopenStatus_t miopenGetRNNInputTensorSize(miopenHandle_t handle,
                                                         miopenRNNDescriptor_t rnnDesc, int seqLen,
                                                         miopenTensorDescriptor_t* xDesc,
                                                         size_t* numBytes);

/** Gives the bytes of a state. */
MIOPEN_EXPORT miopenStatus_t miopenGetRNNHiddenTensorSize(miopenHandle_t handle,
                                                          miopenRNNDescriptor_t rnnDesc, int seqLen,
                                                          miopenTensorDescriptor_t* xDesc,
                                                          size_t* numBytes);

/** miopenRNNForward for inference. */
MIOPEN_EXPORT miopenStatus_t miopenRNNForwardInference(
    miopenHandle_t handle, miopenRNNDescriptor_t rnnDesc, int sequenceLen,
    const miopenTensorDescriptor_t* xDesc, const void* x, miopenTensorDescriptor_t hxDesc,
    const void* hx, miopenTensorDescriptor_t cxDesc, const void* cx, miopenTensorDescriptor_t wDesc,
    const void* w, const miopenTensorDescriptor_t* yDesc, void* y, miopenTensorDescriptor_t hyDesc,
    void* hy, miopenTensorDescriptor_t cyDesc, void* cy, void* workSpace, size_t workSpaceNumBytes);

/** miopenRNNForward for training. */
MIOPEN_EXPORT miopenStatus_t miopenRNNForwardTraining(
    miopenHandle_t handle, miopenRNNDescriptor_t rnnDesc, int sequenceLen,
    const miopenTensorDescriptor_t* xDesc, const void* x, miopenTensorDescriptor_t hxDesc,
    const void* hx, miopenTensorDescriptor_t cxDesc, const void* cx, miopenTensorDescriptor_t wDesc,
    const void* w, const miopenTensorDescriptor_t* yDesc, void* y, miopenTensorDescriptor_t hyDesc,
    void* hy, miopenTensorDescriptor_t cyDesc, void* cy, void* workSpace, size_t workSpaceNumBytes,
    void* reserveSpace, size_t reserveSpaceNumBytes);

/** Like miopenRNNBackwardSeqData. */
MIOPEN_EXPORT miopenStatus_t miopenRNNBackwardData(
    miopenHandle_t handle, miopenRNNDescriptor_t rnnDesc, int sequenceLen,
    const miopenTensorDescriptor_t* yDesc, const void* y, const miopenTensorDescriptor_t* dyDesc,
    const void* dy, miopenTensorDescriptor_t dhyDesc, const void* dhy,
    miopenTensorDescriptor_t dcyDesc, const void* dcy, miopenTensorDescriptor_t wDesc,
    const void* w, miopenTensorDescriptor_t hxDesc, const void* hx, miopenTensorDescriptor_t cxDesc,
    const void* cx, const miopenTensorDescriptor_t* dxDesc, void* dx,
    miopenTensorDescriptor_t dhxDesc, void* dhx, miopenTensorDescriptor_t dcxDesc, void* dcx,
    void* workSpace, size_t workSpaceNumBytes, void* reserveSpace, size_t reserveSpaceNumBytes);

/** Like miopenRNNBackwardWeightsSeqTensor. */
MIOPEN_EXPORT miopenStatus_t miopenRNNBackwardWeights(
    miopenHandle_t handle, miopenRNNDescriptor_t rnnDesc, int sequenceLen,
    const miopenTensorDescriptor_t* xDesc, const void* x, miopenTensorDescriptor_t hxDesc,
    const void* hx, const miopenTensorDescriptor_t* yDesc, const void* y,
    miopenTensorDescriptor_t dwDesc, void* dw, void* workSpace, size_t workSpaceNumBytes,
    const void* reserveSpace, size_t reserveSpaceNumBytes);

#ifdef __cplusplus
}
#endif

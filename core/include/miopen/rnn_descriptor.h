/** @file
 * What describes a recurrent network, its weights and its sequences.
 *
 * With H the hidden size, a gate has an input matrix of H rows, a recurrent one of H by H, and a
 * bias of H values for each. Matrices are row-major. An LSTM's gates are input, forget, output and
 * candidate; a GRU's are update, reset and candidate. An id counts the gates' input matrices or
 * biases and then their recurrent ones. With two directions, `layer` is 2 * layer + direction.
 *
 * The weights hold all matrices and then all biases, without gaps. Each layer has those of the
 * input for each direction, and then the recurrent ones for each direction. */
#pragma once

#include <miopen/dropout.h>

#ifdef __cplusplus
extern "C" {
#endif

/** A network, whatever the width of its input. */
MIOPEN_DECLARE_OBJECT(miopenRNNDescriptor)

/** A batch of sequences of vectors. */
MIOPEN_DECLARE_OBJECT(miopenSeqTensorDescriptor)

/** The cell. */
typedef enum {
    miopenRNNRELU = 0,
    miopenRNNTANH = 1,
    miopenLSTM = 2,
    miopenGRU = 3, /**< The reset gate multiplies the recurrent product and its bias. */
} miopenRNNMode_t;

/** How the input reaches the first layer's gates. */
typedef enum {
    miopenRNNlinear = 0,
    miopenRNNskip = 1, /**< As it is, with no matrix, so its width is the hidden size. */
} miopenRNNInputMode_t;

/** All three run the same kernels. */
typedef enum {
    miopenRNNdefault = 0,
    miopenRNNfundamental = 1,
    miopenRNNroundedDynamic = 2,
} miopenRNNAlgo_t;

/** With two directions, an output vector holds the forward half first. */
typedef enum {
    miopenRNNunidirection = 0,
    miopenRNNbidirection = 1,
} miopenRNNDirectionMode_t;

/** Whether the weights include biases. */
typedef enum {
    miopenRNNNoBias = 0,
    miopenRNNwithBias = 1,
} miopenRNNBiasMode_t;

/** No function takes it. */
typedef enum {
    miopenRNNAlgoGEMM = 0,
} miopenRNNGEMMalgoMode_t;

/** For the calls that take a descriptor a step: whether each step has room for the whole batch. */
typedef enum {
    miopenRNNIONotPadded = 0,
    miopenRNNIOWithPadding = 1,
} miopenRNNPaddingMode_t;

/** The order of the vectors of a batch of sequences. */
typedef enum {
    miopenRNNDataUnknownLayout = 0,
    miopenRNNDataSeqMajorNotPadded = 1, /**< Step by step. The longest sequences must come first. */
    miopenRNNDataSeqMajorPadded = 2,    /**< Step by step, with room for every sequence. */
    miopenRNNDataBatchMajorPadded = 3,  /**< Sequence by sequence, with room for every step. */
} miopenRNNBaseLayout_t;

/** Makes a descriptor, which must be set before it is used. */
MIOPEN_EXPORT miopenStatus_t miopenCreateRNNDescriptor(miopenRNNDescriptor_t* rnnDesc);

/** Ends a descriptor. */
MIOPEN_EXPORT miopenStatus_t miopenDestroyRNNDescriptor(miopenRNNDescriptor_t rnnDesc);

/** Sets a network without dropout or padding. */
MIOPEN_EXPORT miopenStatus_t miopenSetRNNDescriptor(
    miopenRNNDescriptor_t rnnDesc, int hsize, int nlayers, miopenRNNInputMode_t inMode,
    miopenRNNDirectionMode_t direction, miopenRNNMode_t rnnMode, miopenRNNBiasMode_t biasMode,
    miopenRNNAlgo_t algo, miopenDataType_t dataType);

/** The same with dropout between layers in training. `dropoutDesc` may be null. The network
 * follows its later changes, and keeps its last value if it is destroyed. */
MIOPEN_EXPORT miopenStatus_t miopenSetRNNDescriptor_V2(
    miopenRNNDescriptor_t rnnDesc, int hsize, int nlayers, miopenDropoutDescriptor_t dropoutDesc,
    miopenRNNInputMode_t inMode, miopenRNNDirectionMode_t direction, miopenRNNMode_t rnnMode,
    miopenRNNBiasMode_t biasMode, miopenRNNAlgo_t algo, miopenDataType_t dataType);

/** Reads back the fields whose pointers are not null. */
MIOPEN_EXPORT miopenStatus_t miopenGetRNNDescriptor(
    miopenRNNDescriptor_t rnnDesc, miopenRNNMode_t* rnnMode, miopenRNNAlgo_t* algoMode,
    miopenRNNInputMode_t* inputMode, miopenRNNDirectionMode_t* dirMode,
    miopenRNNBiasMode_t* biasMode, int* hiddenSize, int* layer);

/** The same, with the dropout and the type. */
MIOPEN_EXPORT miopenStatus_t miopenGetRNNDescriptor_V2(
    miopenRNNDescriptor_t rnnDesc, int* hiddenSize, int* layer,
    miopenDropoutDescriptor_t* dropoutDesc, miopenRNNInputMode_t* inputMode,
    miopenRNNDirectionMode_t* dirMode, miopenRNNMode_t* rnnMode, miopenRNNBiasMode_t* biasMode,
    miopenRNNAlgo_t* algoMode, miopenDataType_t* dataType);

/** Chooses the padding. Call it after setting the network. */
MIOPEN_EXPORT miopenStatus_t miopenSetRNNPaddingMode(miopenRNNDescriptor_t rnnDesc,
                                                     miopenRNNPaddingMode_t paddingMode);

/** Reads back the padding. */
MIOPEN_EXPORT miopenStatus_t miopenGetRNNPaddingMode(miopenRNNDescriptor_t rnnDesc,
                                                     miopenRNNPaddingMode_t* paddingMode);

/** Makes a descriptor of sequences, which must be set before it is used. */
MIOPEN_EXPORT miopenStatus_t
miopenCreateSeqTensorDescriptor(miopenSeqTensorDescriptor_t* tensorDesc);

/** Ends a descriptor of sequences. */
MIOPEN_EXPORT miopenStatus_t
miopenDestroySeqTensorDescriptor(miopenSeqTensorDescriptor_t tensorDesc);

/** Sets the sequences, whose lengths may be 0. An output's padding is filled with the host element
 * at `paddingMarker`, or with zeros if that is null. An input's is never read. */
MIOPEN_EXPORT miopenStatus_t miopenSetRNNDataSeqTensorDescriptor(
    miopenSeqTensorDescriptor_t seqTensorDesc, miopenDataType_t dataType,
    miopenRNNBaseLayout_t layout, int maxSequenceLen, int batchSize, int vectorSize,
    const int* sequenceLenArray, void* paddingMarker);

/** Reads back the fields whose pointers are not null, with at most `sequenceLenArrayLimit` lengths.
 */
MIOPEN_EXPORT miopenStatus_t miopenGetRNNDataSeqTensorDescriptor(
    miopenSeqTensorDescriptor_t seqTensorDesc, miopenDataType_t* dataType,
    miopenRNNBaseLayout_t* layout, int* maxSequenceLen, int* batchSize, int* vectorSize,
    int sequenceLenArrayLimit, int* sequenceLenArray, void* paddingMarker);

/** Gives the bytes of all the weights. Here and below, `xDesc` is one step: batch by input width.
 */
MIOPEN_EXPORT miopenStatus_t miopenGetRNNParamsSize(miopenHandle_t handle,
                                                    miopenRNNDescriptor_t rnnDesc,
                                                    miopenTensorDescriptor_t xDesc,
                                                    size_t* numBytes, miopenDataType_t dtype);

/** Describes all the weights as one matrix, with a column for each unit of each gate. */
MIOPEN_EXPORT miopenStatus_t miopenGetRNNParamsDescriptor(miopenHandle_t handle,
                                                          miopenRNNDescriptor_t rnnDesc,
                                                          miopenTensorDescriptor_t xDesc,
                                                          miopenTensorDescriptor_t wDesc,
                                                          miopenDataType_t dtype);

/** Gives the bytes of one matrix. */
MIOPEN_EXPORT miopenStatus_t miopenGetRNNLayerParamSize(miopenHandle_t handle,
                                                        miopenRNNDescriptor_t rnnDesc, int layer,
                                                        miopenTensorDescriptor_t xDesc, int paramID,
                                                        size_t* numBytes);

/** Gives the bytes of one bias. */
MIOPEN_EXPORT miopenStatus_t miopenGetRNNLayerBiasSize(miopenHandle_t handle,
                                                       miopenRNNDescriptor_t rnnDesc, int layer,
                                                       int biasID, size_t* numBytes);

/** Describes one matrix, and gives where it starts, in elements, unless that pointer is null. */
MIOPEN_EXPORT miopenStatus_t miopenGetRNNLayerParamOffset(miopenRNNDescriptor_t rnnDesc, int layer,
                                                          miopenTensorDescriptor_t xDesc,
                                                          int paramID,
                                                          miopenTensorDescriptor_t paramDesc,
                                                          size_t* layerParamOffset);

/** The same for a bias. Without biases it does nothing, and nor do the calls that copy one. */
MIOPEN_EXPORT miopenStatus_t miopenGetRNNLayerBiasOffset(miopenRNNDescriptor_t rnnDesc, int layer,
                                                         miopenTensorDescriptor_t xDesc, int biasID,
                                                         miopenTensorDescriptor_t biasDesc,
                                                         size_t* layerBiasOffset);

/** Describes one matrix, and copies it to the device buffer `layerParam` unless that is null. */
MIOPEN_EXPORT miopenStatus_t miopenGetRNNLayerParam(miopenHandle_t handle,
                                                    miopenRNNDescriptor_t rnnDesc, int layer,
                                                    miopenTensorDescriptor_t xDesc,
                                                    miopenTensorDescriptor_t wDesc, const void* w,
                                                    int paramID, miopenTensorDescriptor_t paramDesc,
                                                    void* layerParam);

/** The same for a bias. */
MIOPEN_EXPORT miopenStatus_t miopenGetRNNLayerBias(miopenHandle_t handle,
                                                   miopenRNNDescriptor_t rnnDesc, int layer,
                                                   miopenTensorDescriptor_t xDesc,
                                                   miopenTensorDescriptor_t wDesc, const void* w,
                                                   int biasID, miopenTensorDescriptor_t biasDesc,
                                                   void* layerBias);

/** Copies one matrix into the weights. */
MIOPEN_EXPORT miopenStatus_t miopenSetRNNLayerParam(miopenHandle_t handle,
                                                    miopenRNNDescriptor_t rnnDesc, int layer,
                                                    miopenTensorDescriptor_t xDesc,
                                                    miopenTensorDescriptor_t wDesc, void* w,
                                                    int paramID, miopenTensorDescriptor_t paramDesc,
                                                    const void* layerParam);

/** The same for a bias. */
MIOPEN_EXPORT miopenStatus_t miopenSetRNNLayerBias(miopenHandle_t handle,
                                                   miopenRNNDescriptor_t rnnDesc, int layer,
                                                   miopenTensorDescriptor_t xDesc,
                                                   miopenTensorDescriptor_t wDesc, void* w,
                                                   int biasID, miopenTensorDescriptor_t biasDesc,
                                                   const void* layerBias);

#ifdef __cplusplus
}
#endif

// The descriptors of recurrent networks and of sequences.
#include "core/api/rnn.hpp"
#include "core/ops/common/variants.hpp"

using namespace tandem;
using namespace tandem::api;
using rnn::Network;

namespace {

DataType supported(DataType type) {
    streaming::require_supported({.type = type}, "dataType");
    return type;
}

void set(miopenRNNDescriptor_t rnnDesc, int hsize, int nlayers,
         miopenDropoutDescriptor_t dropoutDesc, const miopenRNNInputMode_t& inMode,
         const miopenRNNDirectionMode_t& direction, const miopenRNNMode_t& rnnMode,
         const miopenRNNBiasMode_t& biasMode, const miopenRNNAlgo_t& algo, DataType dataType) {
    require(hsize > 0 && nlayers > 0, "hsize is {} and nlayers {}, but both must be positive",
            hsize, nlayers);
    const Network network{
        .cell = up_to(miopenGRU, rnnMode, "rnnMode"),
        .type = supported(dataType),
        .layers = nlayers,
        .directions = 1 + up_to(miopenRNNbidirection, direction, "direction"),
        .units = hsize,
        .skips_input = up_to(miopenRNNskip, inMode, "inMode") == miopenRNNskip,
        .has_biases = up_to(miopenRNNwithBias, biasMode, "biasMode") == miopenRNNwithBias};
    object(rnnDesc, "rnnDesc") = {
        network, up_to(miopenRNNroundedDynamic, algo, "algo"), dropoutDesc,
        dropoutDesc != nullptr ? object(dropoutDesc, "dropoutDesc") : nullptr};
}

void get(const RnnDescriptor& value, miopenRNNMode_t* rnnMode, miopenRNNAlgo_t* algoMode,
         miopenRNNInputMode_t* inputMode, miopenRNNDirectionMode_t* dirMode,
         miopenRNNBiasMode_t* biasMode, int* hiddenSize, int* layer) {
    const Network& network = value.network;
    set_if_wanted(rnnMode, network.cell);
    set_if_wanted(algoMode, value.algorithm);
    set_if_wanted(inputMode, network.skips_input ? miopenRNNskip : miopenRNNlinear);
    set_if_wanted(dirMode, network.directions == 2 ? miopenRNNbidirection : miopenRNNunidirection);
    set_if_wanted(biasMode, network.has_biases ? miopenRNNwithBias : miopenRNNNoBias);
    set_if_wanted(hiddenSize, static_cast<int>(network.units));
    set_if_wanted(layer, network.layers);
}

}  // namespace

miopenStatus_t miopenCreateRNNDescriptor(miopenRNNDescriptor_t* rnnDesc) {
    return guard(__func__, [&] { create(rnnDesc, "rnnDesc"); });
}

miopenStatus_t miopenDestroyRNNDescriptor(miopenRNNDescriptor_t rnnDesc) {
    return guard(__func__, [&] { destroy(rnnDesc); });
}

miopenStatus_t miopenSetRNNDescriptor(miopenRNNDescriptor_t rnnDesc, int hsize, int nlayers,
                                      miopenRNNInputMode_t inMode,
                                      miopenRNNDirectionMode_t direction, miopenRNNMode_t rnnMode,
                                      miopenRNNBiasMode_t biasMode, miopenRNNAlgo_t algo,
                                      miopenDataType_t dataType) {
    return guard(__func__, [&] {
        set(rnnDesc, hsize, nlayers, nullptr, inMode, direction, rnnMode, biasMode, algo, dataType);
    });
}

miopenStatus_t miopenSetRNNDescriptor_V2(miopenRNNDescriptor_t rnnDesc, int hsize, int nlayers,
                                         miopenDropoutDescriptor_t dropoutDesc,
                                         miopenRNNInputMode_t inMode,
                                         miopenRNNDirectionMode_t direction,
                                         miopenRNNMode_t rnnMode, miopenRNNBiasMode_t biasMode,
                                         miopenRNNAlgo_t algo, miopenDataType_t dataType) {
    return guard(__func__, [&] {
        set(rnnDesc, hsize, nlayers, dropoutDesc, inMode, direction, rnnMode, biasMode, algo,
            dataType);
    });
}

miopenStatus_t miopenGetRNNDescriptor(miopenRNNDescriptor_t rnnDesc, miopenRNNMode_t* rnnMode,
                                      miopenRNNAlgo_t* algoMode, miopenRNNInputMode_t* inputMode,
                                      miopenRNNDirectionMode_t* dirMode,
                                      miopenRNNBiasMode_t* biasMode, int* hiddenSize, int* layer) {
    return guard(__func__, [&] {
        get(already_set(rnnDesc), rnnMode, algoMode, inputMode, dirMode, biasMode, hiddenSize,
            layer);
    });
}

miopenStatus_t miopenGetRNNDescriptor_V2(miopenRNNDescriptor_t rnnDesc, int* hiddenSize, int* layer,
                                         miopenDropoutDescriptor_t* dropoutDesc,
                                         miopenRNNInputMode_t* inputMode,
                                         miopenRNNDirectionMode_t* dirMode,
                                         miopenRNNMode_t* rnnMode, miopenRNNBiasMode_t* biasMode,
                                         miopenRNNAlgo_t* algoMode, miopenDataType_t* dataType) {
    return guard(__func__, [&] {
        const RnnDescriptor& value = already_set(rnnDesc);
        get(value, rnnMode, algoMode, inputMode, dirMode, biasMode, hiddenSize, layer);
        set_if_wanted(dropoutDesc, value.given_dropout);
        set_if_wanted(dataType, value.network.type);
    });
}

miopenStatus_t miopenSetRNNPaddingMode(miopenRNNDescriptor_t rnnDesc,
                                       miopenRNNPaddingMode_t paddingMode) {
    return guard(__func__, [&] {
        object(rnnDesc, "rnnDesc").padding =
            up_to(miopenRNNIOWithPadding, paddingMode, "paddingMode");
    });
}

miopenStatus_t miopenGetRNNPaddingMode(miopenRNNDescriptor_t rnnDesc,
                                       miopenRNNPaddingMode_t* paddingMode) {
    return guard(__func__,
                 [&] { result(paddingMode, "paddingMode") = object(rnnDesc, "rnnDesc").padding; });
}

miopenStatus_t miopenCreateSeqTensorDescriptor(miopenSeqTensorDescriptor_t* tensorDesc) {
    return guard(__func__, [&] { create(tensorDesc, "tensorDesc"); });
}

miopenStatus_t miopenDestroySeqTensorDescriptor(miopenSeqTensorDescriptor_t tensorDesc) {
    return guard(__func__, [&] { destroy(tensorDesc); });
}

miopenStatus_t miopenSetRNNDataSeqTensorDescriptor(miopenSeqTensorDescriptor_t seqTensorDesc,
                                                   miopenDataType_t dataType,
                                                   miopenRNNBaseLayout_t layout, int maxSequenceLen,
                                                   int batchSize, int vectorSize,
                                                   const int* sequenceLenArray,
                                                   void* paddingMarker) {
    return guard(__func__, [&] {
        require(
            up_to(miopenRNNDataBatchMajorPadded, layout, "layout") != miopenRNNDataUnknownLayout,
            "layout is the unknown one");
        require(batchSize > 0, "batchSize is {}, and not positive", batchSize);
        not_null(sequenceLenArray, "sequenceLenArray");
        rnn::Sequences value{supported(dataType),
                             layout,
                             maxSequenceLen,
                             vectorSize,
                             {sequenceLenArray, sequenceLenArray + batchSize}};
        value.validate();
        if (paddingMarker != nullptr)
            std::memcpy(value.padding.data(), paddingMarker, size_of(dataType));
        object(seqTensorDesc, "seqTensorDesc") = std::move(value);
    });
}

miopenStatus_t miopenGetRNNDataSeqTensorDescriptor(miopenSeqTensorDescriptor_t seqTensorDesc,
                                                   miopenDataType_t* dataType,
                                                   miopenRNNBaseLayout_t* layout,
                                                   int* maxSequenceLen, int* batchSize,
                                                   int* vectorSize, int sequenceLenArrayLimit,
                                                   int* sequenceLenArray, void* paddingMarker) {
    return guard(__func__, [&] {
        const rnn::Sequences& value = sequences(seqTensorDesc, "seqTensorDesc");
        set_if_wanted(dataType, value.type);
        set_if_wanted(layout, value.layout);
        set_if_wanted(maxSequenceLen, value.steps);
        set_if_wanted(batchSize, value.batch());
        set_if_wanted(vectorSize, static_cast<int>(value.width));
        if (sequenceLenArray != nullptr) {
            std::copy_n(value.lengths.begin(), std::min(sequenceLenArrayLimit, value.batch()),
                        sequenceLenArray);
        }
        if (paddingMarker != nullptr)
            std::memcpy(paddingMarker, value.padding.data(), size_of(value.type));
    });
}

// The objects behind the recurrent networks' descriptors.
#pragma once

#include "core/api/descriptors.hpp"
#include "core/ops/rnn/network.hpp"

namespace tandem::api {

struct RnnDescriptor {
    rnn::Network network;
    miopenRNNAlgo_t algorithm = miopenRNNdefault;
    miopenDropoutDescriptor_t given_dropout = nullptr;  ///< Only for the getter: it may have ended.
    std::shared_ptr<const dropout::Descriptor> dropout;
    miopenRNNPaddingMode_t padding = miopenRNNIONotPadded;
};

template <>
struct Object<miopenRNNDescriptor> : Holding<miopenRNNDescriptor, RnnDescriptor> {};

template <>
struct Object<miopenSeqTensorDescriptor> : Holding<miopenSeqTensorDescriptor, rnn::Sequences> {};

inline const RnnDescriptor& already_set(miopenRNNDescriptor_t pointer) {
    const RnnDescriptor& value = object(pointer, "rnnDesc");
    require(value.network.layers > 0, "rnnDesc has not been set");
    return value;
}

inline const rnn::Sequences& sequences(miopenSeqTensorDescriptor_t pointer, std::string_view name) {
    const rnn::Sequences& value = object(pointer, name);
    require(value.steps > 0, "{} has not been set", name);
    return value;
}

}  // namespace tandem::api

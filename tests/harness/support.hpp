// The C API's descriptors, made from what the references describe. The corpus tests the C API
// itself, so of the C++ layer it takes only the owners.
#pragma once

#include <array>

#include <tandem/owners.hpp>

#include "reference/activation.hpp"
#include "reference/convolution.hpp"
#include "reference/ctc.hpp"
#include "reference/lrn.hpp"
#include "reference/pooling.hpp"
#include "reference/rnn.hpp"

namespace tandem::support {

using client::Buffer;
using client::check;
using client::Error;
using client::Handle;
using client::Owned;
using reference::to_ints;

inline std::string solver_name(std::uint64_t id) {
    std::array<char, 256> name{};
    check(miopenGetSolverName(id, name.data(), name.size()));
    return name.data();
}

struct TensorDescriptor : Owned<miopenTensorDescriptor, miopenDestroyTensorDescriptor> {
    TensorDescriptor() : Owned(miopenCreateTensorDescriptor) {}

    /// Set by the layout if the description names one, and otherwise by the strides.
    explicit TensorDescriptor(const reference::Description& description) : TensorDescriptor() {
        const int rank = static_cast<int>(description.lengths.size());
        if (description.layout) {
            check(miopenSetNdTensorDescriptorWithLayout(*this, description.type,
                                                        *description.layout,
                                                        to_ints(description.lengths).data(), rank));
            return;
        }
        const std::vector<std::size_t> lengths(description.lengths.begin(),
                                               description.lengths.end());
        const std::vector<std::size_t> strides(description.strides.begin(),
                                               description.strides.end());
        check(miopenSetTensorDescriptorV2(*this, description.type, rank, lengths.data(),
                                          strides.data()));
    }
};

/// A tensor without a TestTensor's guards, for data that is large or not under test.
struct DeviceTensor {
    DeviceTensor(miopenHandle_t handle, const reference::Description& described)
        : description(described), descriptor(described), buffer(handle, described.byte_count()) {}

    DeviceTensor(miopenHandle_t handle, const reference::HostTensor& contents)
        : DeviceTensor(handle, contents.description) {
        buffer.write(reference::to_bytes(contents));
    }

    void* data() const { return buffer.get(); }
    reference::HostTensor read() const { return reference::from_bytes(description, buffer.read()); }

    reference::Description description;
    TensorDescriptor descriptor;
    Buffer buffer;
};

struct ConvolutionDescriptor
    : Owned<miopenConvolutionDescriptor, miopenDestroyConvolutionDescriptor> {
    ConvolutionDescriptor() : Owned(miopenCreateConvolutionDescriptor) {}

    explicit ConvolutionDescriptor(const reference::Convolution& convolution)
        : ConvolutionDescriptor() {
        const int axes = static_cast<int>(convolution.pads.size());
        check(miopenInitConvolutionNdDescriptor(
            *this, axes, to_ints(convolution.pads).data(), to_ints(convolution.strides).data(),
            to_ints(convolution.dilations).data(),
            convolution.transposed ? miopenTranspose : miopenConvolution));
        check(miopenSetConvolutionGroupCount(*this, static_cast<int>(convolution.groups)));
        if (convolution.transposed && !convolution.output_pads.empty()) {
            check(miopenSetTransposeConvNdOutputPadding(*this, axes,
                                                        to_ints(convolution.output_pads).data()));
        }
    }
};

struct ActivationDescriptor : Owned<miopenActivationDescriptor, miopenDestroyActivationDescriptor> {
    explicit ActivationDescriptor(const reference::Activation& activation = {})
        : Owned(miopenCreateActivationDescriptor) {
        check(miopenSetActivationDescriptor(*this, activation.mode, activation.alpha,
                                            activation.beta, activation.gamma));
    }
};

struct PoolingDescriptor : Owned<miopenPoolingDescriptor, miopenDestroyPoolingDescriptor> {
    PoolingDescriptor() : Owned(miopenCreatePoolingDescriptor) {}

    explicit PoolingDescriptor(const reference::Pooling& given) : PoolingDescriptor() {
        check(miopenSetNdPoolingDescriptor(*this, given.mode, static_cast<int>(given.window.size()),
                                           to_ints(given.window).data(), to_ints(given.pads).data(),
                                           to_ints(given.strides).data()));
    }
};

struct FusionPlan : Owned<miopenFusionPlanDescriptor, miopenDestroyFusionPlan> {
    explicit FusionPlan(const TensorDescriptor& input)
        : Owned(miopenCreateFusionPlan, miopenVerticalFusion, input) {}
};

struct OperatorArgs : Owned<miopenOperatorArgs, miopenDestroyOperatorArgs> {
    OperatorArgs() : Owned(miopenCreateOperatorArgs) {}
};

struct ReductionDescriptor
    : Owned<miopenReduceTensorDescriptor, miopenDestroyReduceTensorDescriptor> {
    explicit ReductionDescriptor(miopenReduceTensorOp_t operation,
                                 miopenDataType_t computing_type = miopenFloat,
                                 miopenNanPropagation_t nan = MIOPEN_NOT_PROPAGATE_NAN,
                                 bool indexed = false)
        : Owned(miopenCreateReduceTensorDescriptor) {
        check(miopenSetReduceTensorDescriptor(
            *this, operation, computing_type, nan,
            indexed ? MIOPEN_REDUCE_TENSOR_FLATTENED_INDICES : MIOPEN_REDUCE_TENSOR_NO_INDICES,
            MIOPEN_32BIT_INDICES));
    }
};

struct LrnDescriptor : Owned<miopenLRNDescriptor, miopenDestroyLRNDescriptor> {
    explicit LrnDescriptor(const reference::Lrn& lrn) : Owned(miopenCreateLRNDescriptor) {
        check(miopenSetLRNDescriptor(*this, lrn.mode, lrn.window, lrn.alpha, lrn.beta, lrn.offset));
    }
};

struct DropoutDescriptor : Owned<miopenDropoutDescriptor, miopenDestroyDropoutDescriptor> {
    DropoutDescriptor(miopenHandle_t handle, float probability, std::uint64_t seed,
                      bool uses_mask = false, bool advances = false)
        : Owned(miopenCreateDropoutDescriptor) {
        std::size_t bytes = 0;
        check(miopenDropoutGetStatesSize(handle, &bytes));
        states = Buffer(handle, bytes);
        check(miopenSetDropoutDescriptor(*this, handle, probability, states.get(), bytes, seed,
                                         uses_mask, advances, MIOPEN_RNG_PSEUDO_XORWOW));
    }

    Buffer states;
};

struct CtcDescriptor : Owned<miopenCTCLossDescriptor, miopenDestroyCTCLossDescriptor> {
    CtcDescriptor(miopenDataType_t type, const reference::Ctc& ctc)
        : Owned(miopenCreateCTCLossDescriptor) {
        check(miopenSetCTCLossDescriptor(*this, type, ctc.blank, ctc.takes_logits));
    }
};

struct RnnDescriptor : Owned<miopenRNNDescriptor, miopenDestroyRNNDescriptor> {
    RnnDescriptor(miopenHandle_t handle, const reference::Rnn& rnn, miopenDataType_t type)
        : Owned(miopenCreateRNNDescriptor), dropout(handle, rnn.dropout, rnn.seed) {
        check(miopenSetRNNDescriptor_V2(
            *this, rnn.units, rnn.layers, dropout,
            rnn.skips_input ? miopenRNNskip : miopenRNNlinear,
            rnn.directions == 2 ? miopenRNNbidirection : miopenRNNunidirection, rnn.cell,
            rnn.has_biases ? miopenRNNwithBias : miopenRNNNoBias, miopenRNNdefault, type));
    }

    DropoutDescriptor dropout;
};

struct SequenceDescriptor : Owned<miopenSeqTensorDescriptor, miopenDestroySeqTensorDescriptor> {
    /// `dense` has the axes step, sample and element.
    SequenceDescriptor(const reference::Description& dense, const std::vector<int>& lengths,
                       miopenRNNBaseLayout_t layout, void* padding = nullptr)
        : Owned(miopenCreateSeqTensorDescriptor) {
        const std::vector<int> sizes = to_ints(dense.lengths);
        check(miopenSetRNNDataSeqTensorDescriptor(*this, dense.type, layout, sizes[0], sizes[1],
                                                  sizes[2], lengths.data(), padding));
    }
};

}  // namespace tandem::support

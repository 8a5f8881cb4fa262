/** @file
 * Owners of the recurrent networks' descriptors. */
#pragma once

#include "reference/rnn.hpp"
#include "support/operators.hpp"

namespace tandem::support {

class RnnDescriptor : public Owned<miopenRNNDescriptor, miopenDestroyRNNDescriptor> {
public:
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

class SequenceDescriptor
    : public Owned<miopenSeqTensorDescriptor, miopenDestroySeqTensorDescriptor> {
public:
    /** `dense` has the axes step, sample and element. */
    SequenceDescriptor(const reference::Description& dense, const std::vector<int>& lengths,
                       miopenRNNBaseLayout_t layout, void* padding = nullptr)
        : Owned(miopenCreateSeqTensorDescriptor) {
        const std::vector<int> sizes = to_ints(dense.lengths);
        check(miopenSetRNNDataSeqTensorDescriptor(*this, dense.type, layout, sizes[0], sizes[1],
                                                  sizes[2], lengths.data(), padding));
    }
};

}  // namespace tandem::support

/** @file
 * Owners of the descriptors of reduction, LRN, dropout and the CTC loss. */
#pragma once

#include "reference/ctc.hpp"
#include "reference/lrn.hpp"
#include "support/tensor.hpp"

namespace tandem::support {

class ReductionDescriptor
    : public Owned<miopenReduceTensorDescriptor, miopenDestroyReduceTensorDescriptor> {
public:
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

class LrnDescriptor : public Owned<miopenLRNDescriptor, miopenDestroyLRNDescriptor> {
public:
    explicit LrnDescriptor(const reference::Lrn& lrn) : Owned(miopenCreateLRNDescriptor) {
        check(miopenSetLRNDescriptor(*this, lrn.mode, lrn.window, lrn.alpha, lrn.beta, lrn.offset));
    }
};

class DropoutDescriptor : public Owned<miopenDropoutDescriptor, miopenDestroyDropoutDescriptor> {
public:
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

class CtcDescriptor : public Owned<miopenCTCLossDescriptor, miopenDestroyCTCLossDescriptor> {
public:
    CtcDescriptor(miopenDataType_t type, const reference::Ctc& ctc)
        : Owned(miopenCreateCTCLossDescriptor) {
        check(miopenSetCTCLossDescriptor(*this, type, ctc.blank, ctc.takes_logits));
    }
};

}  // namespace tandem::support

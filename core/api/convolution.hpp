// What the convolution's entry points share. The three directions differ only in the order of their
// parameters, so each entry point names its tensors as in the forward pass and goes through here.
#pragma once

#include "core/api/handle.hpp"
#include "core/ops/convolution/problem.hpp"

namespace tandem::api {

template <>
struct Object<miopenConvolutionDescriptor>
    : Holding<miopenConvolutionDescriptor, convolution::Descriptor> {};

struct ConvolutionBuffers {
    convolution::ForwardNames<const void*> tensors;
    void* workspace;
    std::size_t workspace_bytes;
};

struct ConvolutionRequest {
    miopenHandle_t handle;
    convolution::Direction direction;
    miopenConvolutionDescriptor_t descriptor;
    convolution::ForwardNames<miopenTensorDescriptor_t> tensors;

    [[nodiscard]] convolution::Problem problem(const convolution::Epilogue& epilogue = {}) const;
    [[nodiscard]] std::pair<convolution::Problem, Call> on(
        const ConvolutionBuffers& buffers, const convolution::Epilogue& epilogue = {}) const;
    [[nodiscard]] Selector& selector() const { return handle_of(handle).selector(); }
    [[nodiscard]] Shortlist& shortlist() const { return selector().shortlist(problem()); }
};

}  // namespace tandem::api

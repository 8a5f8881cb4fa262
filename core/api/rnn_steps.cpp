// The passes of recurrent networks in their older form, which has a descriptor for each step.
#include <miopen/rnn.h>

#include "core/api/rnn_pass.hpp"

using namespace tandem;
using namespace tandem::api;
using rnn::Pass;
using rnn::Sequences;

namespace {

/// One step of a batch: a packed matrix, perhaps with further axes of length 1.
const Tensor& step_of(miopenTensorDescriptor_t pointer, std::string_view name) {
    const Tensor& step = tensor(pointer, name);
    require(step.rank() >= 2 && step.element_count() == step.lengths[0] * step.lengths[1] &&
                step.is_packed_channels_first(),
            "{} ({}) is not a packed matrix of batch by width", name, step.lengths);
    return step;
}

Sequences from_steps(miopenRNNDescriptor_t rnnDesc, int count,
                     const miopenTensorDescriptor_t* steps, std::string_view name) {
    require(count > 0, "sequenceLen is {}, and not positive", count);
    const Tensor& first = step_of(not_null(steps, name)[0], name);
    const bool is_padded = already_set(rnnDesc).padding == miopenRNNIOWithPadding;
    Sequences value{first.type,
                    is_padded ? miopenRNNDataSeqMajorPadded : miopenRNNDataSeqMajorNotPadded, count,
                    first.lengths[1], std::vector<int>(to_int(first.lengths[0]))};
    int64_t running = value.batch();
    for (int index = 0; index < count; ++index) {
        const Tensor& step = step_of(steps[index], name);
        require(step.type == first.type && step.lengths[1] == value.width,
                "the steps of {} differ in type or width", name);
        require(step.lengths[0] <= running, "the batch of {} grows at step {}", name, index);
        const int64_t offset = object(steps[index], name).offset();
        require(offset == 0 || offset == object(steps[0], name).offset(),
                "step {} of {} has an offset of its own, but all steps follow the first", index,
                name);
        running = step.lengths[0];
        std::fill_n(value.lengths.begin(), running, index + 1);
    }
    value.validate();
    return value;
}

/// The steps lie one after another, from the offset of the first.
Buffer sequences_in(const miopenTensorDescriptor_t* steps, int count, const void* memory) {
    return optional_buffer(steps != nullptr && count > 0 ? steps[0] : nullptr, memory);
}

RnnBuffers::Sized described(miopenTensorDescriptor_t descriptor, const void* weights) {
    return {optional_buffer(descriptor, weights),
            static_cast<size_t>(tensor(descriptor, "the weights' descriptor").bytes())};
}

}  // namespace

miopenStatus_t miopenGetRNNWorkspaceSize(miopenHandle_t handle, miopenRNNDescriptor_t rnnDesc,
                                         int sequenceLen, const miopenTensorDescriptor_t* xDesc,
                                         size_t* numBytes) {
    return guard(__func__, [&] {
        not_null(handle, "handle");
        const Sequences x = from_steps(rnnDesc, sequenceLen, xDesc, "xDesc");
        result(numBytes, "numBytes") =
            std::max(memory_of(rnnDesc, Pass::inference, x).workspace_bytes,
                     memory_of(rnnDesc, Pass::training, x).workspace_bytes);
    });
}

miopenStatus_t miopenGetRNNTrainingReserveSize(miopenHandle_t handle, miopenRNNDescriptor_t rnnDesc,
                                               int sequenceLen,
                                               const miopenTensorDescriptor_t* xDesc,
                                               size_t* numBytes) {
    return guard(__func__, [&] {
        not_null(handle, "handle");
        result(numBytes, "numBytes") =
            memory_of(rnnDesc, Pass::training, from_steps(rnnDesc, sequenceLen, xDesc, "xDesc"))
                .reserve_bytes;
    });
}

miopenStatus_t miopenGetRNNInputTensorSize(miopenHandle_t handle, miopenRNNDescriptor_t rnnDesc,
                                           int seqLen, miopenTensorDescriptor_t* xDesc,
                                           size_t* numBytes) {
    return guard(__func__, [&] {
        not_null(handle, "handle");
        const Sequences x = from_steps(rnnDesc, seqLen, xDesc, "xDesc");
        result(numBytes, "numBytes") = x.vector_count() * x.width * size_of(x.type);
    });
}

miopenStatus_t miopenGetRNNHiddenTensorSize(miopenHandle_t handle, miopenRNNDescriptor_t rnnDesc,
                                            int /*seqLen*/, miopenTensorDescriptor_t* xDesc,
                                            size_t* numBytes) {
    return guard(__func__, [&] {
        not_null(handle, "handle");
        const rnn::Network& network = already_set(rnnDesc).network;
        const Sequences first = from_steps(rnnDesc, 1, xDesc, "xDesc");
        const TensorDescriptor state(network.type,
                                     {network.layers, first.batch(), network.width(1)});
        result(numBytes, "numBytes") = state.tensor().bytes();
    });
}

miopenStatus_t miopenRNNForwardInference(miopenHandle_t handle, miopenRNNDescriptor_t rnnDesc,
                                         int sequenceLen, const miopenTensorDescriptor_t* xDesc,
                                         const void* x, miopenTensorDescriptor_t hxDesc,
                                         const void* hx, miopenTensorDescriptor_t cxDesc,
                                         const void* cx, miopenTensorDescriptor_t wDesc,
                                         const void* w, const miopenTensorDescriptor_t* yDesc,
                                         void* y, miopenTensorDescriptor_t hyDesc, void* hy,
                                         miopenTensorDescriptor_t cyDesc, void* cy, void* workSpace,
                                         size_t workSpaceNumBytes) {
    return guard(__func__, [&] {
        run_pass(handle, rnnDesc, Pass::inference, from_steps(rnnDesc, sequenceLen, xDesc, "xDesc"),
                 from_steps(rnnDesc, sequenceLen, yDesc, "yDesc"),
                 {sequences_in(xDesc, sequenceLen, x),
                  sequences_in(yDesc, sequenceLen, y),
                  {{{hxDesc, hx}, {cxDesc, cx}, {hyDesc, hy}, {cyDesc, cy}}},
                  described(wDesc, w),
                  {workSpace, workSpaceNumBytes}});
    });
}

miopenStatus_t miopenRNNForwardTraining(
    miopenHandle_t handle, miopenRNNDescriptor_t rnnDesc, int sequenceLen,
    const miopenTensorDescriptor_t* xDesc, const void* x, miopenTensorDescriptor_t hxDesc,
    const void* hx, miopenTensorDescriptor_t cxDesc, const void* cx, miopenTensorDescriptor_t wDesc,
    const void* w, const miopenTensorDescriptor_t* yDesc, void* y, miopenTensorDescriptor_t hyDesc,
    void* hy, miopenTensorDescriptor_t cyDesc, void* cy, void* workSpace, size_t workSpaceNumBytes,
    void* reserveSpace, size_t reserveSpaceNumBytes) {
    return guard(__func__, [&] {
        run_pass(handle, rnnDesc, Pass::training, from_steps(rnnDesc, sequenceLen, xDesc, "xDesc"),
                 from_steps(rnnDesc, sequenceLen, yDesc, "yDesc"),
                 {sequences_in(xDesc, sequenceLen, x),
                  sequences_in(yDesc, sequenceLen, y),
                  {{{hxDesc, hx}, {cxDesc, cx}, {hyDesc, hy}, {cyDesc, cy}}},
                  described(wDesc, w),
                  {workSpace, workSpaceNumBytes},
                  {reserveSpace, reserveSpaceNumBytes}});
    });
}

miopenStatus_t miopenRNNBackwardData(
    miopenHandle_t handle, miopenRNNDescriptor_t rnnDesc, int sequenceLen,
    const miopenTensorDescriptor_t* /*yDesc*/, const void* /*y*/,
    const miopenTensorDescriptor_t* dyDesc, const void* dy, miopenTensorDescriptor_t dhyDesc,
    const void* dhy, miopenTensorDescriptor_t dcyDesc, const void* dcy,
    miopenTensorDescriptor_t wDesc, const void* w, miopenTensorDescriptor_t /*hxDesc*/,
    const void* /*hx*/, miopenTensorDescriptor_t /*cxDesc*/, const void* /*cx*/,
    const miopenTensorDescriptor_t* dxDesc, void* dx, miopenTensorDescriptor_t dhxDesc, void* dhx,
    miopenTensorDescriptor_t dcxDesc, void* dcx, void* workSpace, size_t workSpaceNumBytes,
    void* reserveSpace, size_t reserveSpaceNumBytes) {
    return guard(__func__, [&] {
        run_pass(handle, rnnDesc, Pass::backward_data,
                 from_steps(rnnDesc, sequenceLen, dxDesc, "dxDesc"),
                 from_steps(rnnDesc, sequenceLen, dyDesc, "dyDesc"),
                 {sequences_in(dyDesc, sequenceLen, dy),
                  sequences_in(dxDesc, sequenceLen, dx),
                  {{{dhyDesc, dhy}, {dcyDesc, dcy}, {dhxDesc, dhx}, {dcxDesc, dcx}}},
                  described(wDesc, w),
                  {workSpace, workSpaceNumBytes},
                  {reserveSpace, reserveSpaceNumBytes}});
    });
}

miopenStatus_t miopenRNNBackwardWeights(miopenHandle_t handle, miopenRNNDescriptor_t rnnDesc,
                                        int sequenceLen, const miopenTensorDescriptor_t* xDesc,
                                        const void* /*x*/, miopenTensorDescriptor_t /*hxDesc*/,
                                        const void* /*hx*/, const miopenTensorDescriptor_t* yDesc,
                                        const void* /*y*/, miopenTensorDescriptor_t dwDesc,
                                        void* dw, void* workSpace, size_t workSpaceNumBytes,
                                        const void* reserveSpace, size_t reserveSpaceNumBytes) {
    return guard(__func__, [&] {
        run_pass(handle, rnnDesc, Pass::backward_weights,
                 from_steps(rnnDesc, sequenceLen, xDesc, "xDesc"),
                 from_steps(rnnDesc, sequenceLen, yDesc, "yDesc"),
                 {.weights = described(dwDesc, dw),
                  .workspace = {workSpace, workSpaceNumBytes},
                  .reserve = {reserveSpace, reserveSpaceNumBytes}});
    });
}

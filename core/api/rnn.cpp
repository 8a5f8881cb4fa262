// The passes of recurrent networks. Their sequences have one descriptor, or in the older form one
// for each step, and both forms lead to `run_pass`.
#include "core/api/rnn.hpp"
#include <miopen/rnn.h>
#include "core/api/handle.hpp"
#include "core/ops/rnn/problem.hpp"

using namespace tandem;
using namespace tandem::api;

using rnn::Pass;
using rnn::Sequences;
namespace slot = rnn::slot;

namespace {

/// In the order of the slots.
struct RnnBuffers {
    struct Sized {
        Buffer buffer;
        size_t bytes = 0;
    };

    Buffer in;
    Buffer out;
    std::array<Described, 4> states;
    Sized weights;
    Sized workspace;
    Sized reserve;
};

const dropout::Descriptor* dropout_of(const RnnDescriptor& value, Pass pass) {
    if (value.dropout == nullptr || pass == Pass::inference || value.network.layers == 1)
        return nullptr;
    const dropout::Descriptor& dropout = *value.dropout;
    require(dropout.probability == 0 || dropout.states != nullptr,
            "the network's dropout has no states");
    return &dropout;
}

rnn::Problem problem_of(const RnnDescriptor& value, Pass pass, const Sequences& x,
                        const Sequences& y) {
    rnn::Problem problem(value.network, pass, x, y);
    if (const dropout::Descriptor* dropout = dropout_of(value, pass)) {
        problem.dropout = dropout->probability;
        problem.dropout_advances = dropout->advances;
    }
    return problem;
}

/// Clients pad a descriptor with axes of length 1, or leave such axes out.
Extents longer_axes(const Tensor& tensor) {
    Extents lengths;
    for (const int64_t length : tensor.lengths) {
        if (length > 1) lengths.push_back(length);
    }
    return lengths;
}

void take_states(const RnnBuffers& buffers, rnn::Problem& problem, Call& call) {
    for (int index = 0; index < std::ssize(buffers.states); ++index) {
        const auto& [descriptor, buffer] = buffers.states[index];
        const bool is_cell = index % 2 == 1;
        if (buffer == nullptr || (is_cell && problem.network.cell != miopenLSTM)) continue;
        const Tensor& given = tensor(descriptor, "a state's descriptor");
        const Tensor wanted = problem.state();
        require(given.type == wanted.type && longer_axes(given) == longer_axes(wanted) &&
                    given.is_packed_channels_first(),
                "a {} state is {} {}, and not a packed {} {}", is_cell ? "cell" : "hidden",
                given.lengths, name_of(given.type), wanted.lengths, name_of(wanted.type));
        problem.has_states[index] = true;
        call.buffers[slot::hidden_in + index] = optional_buffer(descriptor, buffer);
    }
}

rnn::Memory memory_of(miopenRNNDescriptor_t rnnDesc, Pass pass, const Sequences& x) {
    const RnnDescriptor& value = already_set(rnnDesc);
    Sequences y = x;
    y.width = value.network.width(1);
    return problem_of(value, pass, x, y).memory();
}

void run_pass(miopenHandle_t handle, miopenRNNDescriptor_t rnnDesc, Pass pass, const Sequences& x,
              const Sequences& y, const RnnBuffers& buffers) {
    const RnnDescriptor& value = already_set(rnnDesc);
    rnn::Problem problem = problem_of(value, pass, x, y);
    const rnn::Memory memory = problem.memory();
    const auto require_sized = [](std::string_view name, RnnBuffers::Sized given, int64_t needed) {
        require_room(miopenStatusBadParm, name, given.buffer.memory, given.bytes, needed);
        return given.buffer;
    };
    Call call;
    call.buffers[slot::weights] = require_sized("the weights' buffer", buffers.weights,
                                                problem.network.weight_count() * size_of(x.type));
    call.buffers[slot::workspace] =
        require_sized("workSpace", buffers.workspace, memory.workspace_bytes);
    call.buffers[slot::reserve] =
        pass == Pass::inference
            ? buffers.workspace.buffer
            : require_sized("reserveSpace", buffers.reserve, memory.reserve_bytes);
    if (const dropout::Descriptor* dropout = dropout_of(value, pass))
        call.buffers[slot::generator] = dropout->states;

    if (pass != Pass::backward_weights) {
        const bool is_forward = problem.is_forward();
        not_null(buffers.in.memory, is_forward ? "x" : "dy");
        not_null(buffers.out.memory, is_forward ? "y" : "dx");
        call.buffers[slot::in] = buffers.in;
        call.buffers[slot::out] = buffers.out;
        call.scalars[0] =
            element_factor((is_forward ? y : x).padding.data(), x.type, "the padding");
        take_states(buffers, problem, call);
        if (problem.is_ragged) {
            check_buffers(handle, problem, call);
            const std::vector<int> table = problem.schedule.table(x);
            handle_of(handle).queue().write(const_cast<void*>(buffers.workspace.buffer.memory), 0,
                                            std::as_bytes(std::span(table)));
        }
    }
    run(handle, problem, call);
}

Pass pass_of(const miopenRNNFWDMode_t& mode) {
    return up_to(miopenRNNInference, mode, "fwdMode") == miopenRNNTraining ? Pass::training
                                                                           : Pass::inference;
}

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

miopenStatus_t miopenGetRNNTempSpaceSizes(miopenHandle_t handle, miopenRNNDescriptor_t rnnDesc,
                                          miopenSeqTensorDescriptor_t xDesc,
                                          miopenRNNFWDMode_t fwdMode, size_t* workSpaceSize,
                                          size_t* reserveSpaceSize) {
    return guard(__func__, [&] {
        not_null(handle, "handle");
        const rnn::Memory memory = memory_of(rnnDesc, pass_of(fwdMode), sequences(xDesc, "xDesc"));
        set_if_wanted(workSpaceSize, memory.workspace_bytes);
        set_if_wanted(reserveSpaceSize, memory.reserve_bytes);
    });
}

miopenStatus_t miopenRNNForward(miopenHandle_t handle, miopenRNNDescriptor_t rnnDesc,
                                miopenRNNFWDMode_t fwdMode, miopenSeqTensorDescriptor_t xDesc,
                                const void* x, miopenTensorDescriptor_t hDesc, const void* hx,
                                void* hy, miopenTensorDescriptor_t cDesc, const void* cx, void* cy,
                                miopenSeqTensorDescriptor_t yDesc, void* y, const void* w,
                                size_t weightSpaceSize, void* workSpace, size_t workSpaceNumBytes,
                                void* reserveSpace, size_t reserveSpaceNumBytes) {
    return guard(__func__, [&] {
        run_pass(handle, rnnDesc, pass_of(fwdMode), sequences(xDesc, "xDesc"),
                 sequences(yDesc, "yDesc"),
                 {x,
                  y,
                  {{{hDesc, hx}, {cDesc, cx}, {hDesc, hy}, {cDesc, cy}}},
                  {w, weightSpaceSize},
                  {workSpace, workSpaceNumBytes},
                  {reserveSpace, reserveSpaceNumBytes}});
    });
}

miopenStatus_t miopenRNNBackwardSeqData(
    miopenHandle_t handle, miopenRNNDescriptor_t rnnDesc, miopenSeqTensorDescriptor_t yDesc,
    const void* /*y*/, const void* dy, miopenTensorDescriptor_t hDesc, const void* /*hx*/,
    const void* dhy, void* dhx, miopenTensorDescriptor_t cDesc, const void* /*cx*/, const void* dcy,
    void* dcx, miopenSeqTensorDescriptor_t xDesc, void* dx, const void* w, size_t weightSpaceSize,
    void* workSpace, size_t workSpaceNumBytes, void* reserveSpace, size_t reserveSpaceNumBytes) {
    return guard(__func__, [&] {
        run_pass(handle, rnnDesc, Pass::backward_data, sequences(xDesc, "xDesc"),
                 sequences(yDesc, "yDesc"),
                 {dy,
                  dx,
                  {{{hDesc, dhy}, {cDesc, dcy}, {hDesc, dhx}, {cDesc, dcx}}},
                  {w, weightSpaceSize},
                  {workSpace, workSpaceNumBytes},
                  {reserveSpace, reserveSpaceNumBytes}});
    });
}

miopenStatus_t miopenRNNBackwardWeightsSeqTensor(
    miopenHandle_t handle, miopenRNNDescriptor_t rnnDesc, miopenSeqTensorDescriptor_t xDesc,
    const void* /*x*/, miopenTensorDescriptor_t /*hDesc*/, const void* /*hx*/,
    miopenSeqTensorDescriptor_t yDesc, const void* /*y*/, void* dw, size_t weightSpaceSize,
    void* workSpace, size_t workSpaceNumBytes, const void* reserveSpace,
    size_t reserveSpaceNumBytes) {
    return guard(__func__, [&] {
        run_pass(handle, rnnDesc, Pass::backward_weights, sequences(xDesc, "xDesc"),
                 sequences(yDesc, "yDesc"),
                 {.weights = {dw, weightSpaceSize},
                  .workspace = {workSpace, workSpaceNumBytes},
                  .reserve = {reserveSpace, reserveSpaceNumBytes}});
    });
}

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

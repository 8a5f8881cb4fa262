#include "core/api/rnn_pass.hpp"

#include "core/api/checks.hpp"
#include "core/api/factors.hpp"
#include "core/api/handle.hpp"

namespace tandem::api {
namespace {

using rnn::Pass;
using rnn::Sequences;
namespace slot = rnn::slot;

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

}  // namespace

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

}  // namespace tandem::api

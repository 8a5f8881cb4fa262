// One pass of a recurrent network, to which both ways of describing sequences lead.
#pragma once

#include "core/api/rnn.hpp"
#include "core/ops/rnn/problem.hpp"

namespace tandem::api {

/// In the order of the slots.
struct RnnBuffers {
    struct Sized {
        Buffer buffer;
        size_t bytes = 0;
    };

    struct State {
        miopenTensorDescriptor_t descriptor = nullptr;
        const void* buffer = nullptr;
    };

    Buffer in;
    Buffer out;
    std::array<State, 4> states;
    Sized weights;
    Sized workspace;
    Sized reserve;
};

rnn::Memory memory_of(miopenRNNDescriptor_t rnnDesc, rnn::Pass pass, const rnn::Sequences& x);

void run_pass(miopenHandle_t handle, miopenRNNDescriptor_t rnnDesc, rnn::Pass pass,
              const rnn::Sequences& x, const rnn::Sequences& y, const RnnBuffers& buffers);

}  // namespace tandem::api

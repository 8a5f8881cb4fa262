/** @file
 * Recurrent networks and their gradients, one sequence at a time. */
#pragma once

#include <span>

#include <miopen/rnn_descriptor.h>

#include "reference/expected.hpp"

namespace tandem::reference {

struct Rnn {
    int gates() const { return cell == miopenLSTM ? 4 : cell == miopenGRU ? 3 : 1; }
    std::int64_t weight_count() const;

    miopenRNNMode_t cell = miopenLSTM;
    int input_width = 1;
    int units = 1;
    int layers = 1;
    int directions = 1;
    bool has_biases = true;
    bool skips_input = false;
    float dropout = 0;
    std::uint64_t seed = 0;
};

/** What enters a pass: x, hx and cx, or dy, dhy and dcy. */
struct RnnInputs {
    HostTensor sequences; /**< By step, sample and element, with room for the longest. */
    HostTensor hidden;
    HostTensor cell;
};

/** What leaves it: y, hy and cy, or dx, dhx and dcx. The sequences' padding is 0. */
struct RnnOutputs {
    Expected sequences;
    Expected hidden;
    Expected cell;
};

struct RnnResult {
    RnnOutputs forward;
    RnnOutputs backward;
    Expected dw;
};

/** Without `gradients`, only the forward pass is computed.
 *
 * ReLU's slope jumps at 0, so where a sum is within its rounding error of 0 either slope is right.
 * There the gradients follow `observed`, if it is given: each layer's output before dropout, by
 * step, sample and element, as the forward pass under test computed it. */
RnnResult run_rnn(const Rnn& rnn, const std::vector<int>& lengths, const HostTensor& weights,
                  const RnnInputs& inputs, const RnnInputs* gradients = nullptr,
                  std::span<const HostTensor> observed = {});

/** The weights of the network that ends after its first `layers`. */
HostTensor first_layers(const Rnn& rnn, const HostTensor& weights, int layers);

/** The sequences as the matrix that a buffer holds, with `padding` in any room between them. */
Expected in_layout(const Expected& sequences, const std::vector<int>& lengths,
                   miopenRNNBaseLayout_t layout, double padding = 0);

}  // namespace tandem::reference

/** @file
 * Attention and its gradient. Tensors have the axes batch, head, position and element. */
#pragma once

#include <optional>

#include <tandem/attention.h>

#include "reference/expected.hpp"

namespace tandem::reference {

struct Attention {
    double scale = 1;
    tandemCausal_t causal = tandemCausalNone;
    std::optional<HostTensor> bias = {}; /**< With four axes. */
    Lengths key_lengths = {};            /**< Empty if every sequence has all the keys. */
    float dropout = 0;
    std::uint64_t seed = 0;
    std::uint32_t offset = 0;
};

struct AttentionInputs {
    HostTensor q;
    HostTensor k;
    HostTensor v;
};

struct Attended {
    Expected o;
    Expected lse;
};

struct AttentionGradients {
    Expected dq;
    Expected dk;
    Expected dv;
    Expected peaks; /**< For each query, the largest magnitude of a dot product's gradient. */
};

/** The bounds let a kernel round the weights to the inputs' type before it multiplies by them. */
Attended attention_forward(const Attention& attention, const AttentionInputs& inputs);

/** Takes o and lse as exact. A kernel may round the scores' gradients as it does the weights. */
AttentionGradients attention_backward(const Attention& attention, const AttentionInputs& inputs,
                                      const HostTensor& o, const HostTensor& lse,
                                      const HostTensor& d_o);

}  // namespace tandem::reference

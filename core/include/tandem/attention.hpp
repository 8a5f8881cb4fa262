/** @file
 * Fused attention on views, in the manner of operators.hpp. */
#pragma once

#include <cmath>

#include <tandem/operators.hpp>

namespace tandem::client {

/** tandem/attention.h describes the tensors and the options. */
struct Attention {
    std::optional<float> scale = {}; /**< By default 1 / sqrt(key size). */
    tandemCausal_t causal = tandemCausalNone;
    View bias = {};
    View key_lengths = {};
    float dropout = 0;
    View seed = {};

    void forward(const View& q, const View& k, const View& v, const View& o,
                 const View& lse = {}) const {
        const tandemAttentionOptions_t options = options_for(q);
        check(tandemAttentionForward(detail::handle_of(q, k, v, o, lse, bias, key_lengths, seed),
                                     &options, q, q.data(), k, k.data(), v, v.data(), o, o.data(),
                                     lse, lse.data()));
    }

    void backward(const View& d_o, const View& q, const View& k, const View& v, const View& o,
                  const View& lse, const View& dq, const View& dk, const View& dv) const {
        const tandemAttentionOptions_t options = options_for(q);
        check(tandemAttentionBackward(
            detail::handle_of(q, k, v, o, lse, d_o, dq, dk, dv, bias, key_lengths, seed), &options,
            q, q.data(), k, k.data(), v, v.data(), o, o.data(), lse, lse.data(), d_o, d_o.data(),
            dq, dq.data(), dk, dk.data(), dv, dv.data()));
    }

private:
    tandemAttentionOptions_t options_for(const View& q) const {
        return {.scale = scale.value_or(static_cast<float>(1 / std::sqrt(q.length(-1)))),
                .causal = causal,
                .biasDesc = bias,
                .bias = bias.data(),
                .keyLengthsDesc = key_lengths,
                .keyLengths = key_lengths.data(),
                .dropout = dropout,
                .seedDesc = seed,
                .seed = seed.data()};
    }
};

}  // namespace tandem::client

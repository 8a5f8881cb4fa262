/** @file
 * The tensors that the `attention` and `mha` commands share. */
#pragma once

#include "driver/family.hpp"
#include "driver/operation.hpp"

namespace tandem::driver {

struct AttentionShape {
    explicit AttentionShape(const Command& command);

    float scale() const;

    /** Scores then have a deviation of 4/3, so that a few keys carry much of the weight. */
    static Fill queries_and_keys() { return {-2, 2}; }

    std::int64_t batch, heads, key_heads, queries, keys, key_size, value_size;
    reference::Description q, k, v, o;
};

/** The flags that an AttentionShape reads. */
Flags attention_shape_flags();

/** A family's `summarize`, for commands that also have `causal`. */
Summary summarize_attention(const Command& pass);

}  // namespace tandem::driver

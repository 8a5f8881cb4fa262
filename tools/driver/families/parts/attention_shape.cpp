#include "driver/families/parts/attention_shape.hpp"

#include <cmath>

#include <fmt/core.h>

#include "driver/families/parts/plain.hpp"

namespace tandem::driver {
namespace {

using reference::Description;

/** The scores of one head that a causal mask leaves. */
double visible_scores(const AttentionShape& shape, std::int64_t causal) {
    const auto queries = static_cast<double>(shape.queries);
    const auto keys = static_cast<double>(shape.keys);
    if (causal == tandemCausalNone) return queries * keys;
    const double side = std::min(queries, keys);
    return side * (side + 1) / 2 + side * ((causal == tandemCausalTopLeft ? queries : keys) - side);
}

}  // namespace

AttentionShape::AttentionShape(const Command& command)
    : batch(command.integer("batchsize")),
      heads(command.integer("heads")),
      key_heads(command.integer(command.is_default("key_heads") ? "heads" : "key_heads")),
      queries(command.integer("queries")),
      keys(command.integer("keys")),
      key_size(command.integer("head_size")),
      value_size(command.integer(command.is_default("value_size") ? "head_size" : "value_size")) {
    if (heads % key_heads != 0)
        throw UsageError(fmt::format("{} key heads do not divide {} heads", key_heads, heads));
    const auto tensor = [&](std::int64_t count, std::int64_t length, std::int64_t size) {
        Description described = reference::packed(command.type(), {batch, count, length, size});
        const std::int64_t sequence = count * length * size;
        if (command.text("order") == "BSHD") described.strides = {sequence, size, count * size, 1};
        if (command.text("order") == "BHDS")
            described.strides = {sequence, length * size, 1, length};
        return described;
    };
    q = tensor(heads, queries, key_size);
    k = tensor(key_heads, keys, key_size);
    v = tensor(key_heads, keys, value_size);
    o = tensor(heads, queries, value_size);
}

float AttentionShape::scale() const {
    return static_cast<float>(1 / std::sqrt(key_size));
}

Flags attention_shape_flags() {
    constexpr Integer size{1, 512};
    return {
        {"batchsize", "n", "1", positive, "sequences"},
        {"heads", "H", "8", positive, "heads of q"},
        {"key_heads", "", "", positive, "heads of k and v, by default those of q"},
        {"queries", "q", "256", positive, "positions of q"},
        {"keys", "k", "256", positive, "positions of k and v"},
        {"head_size", "d", "64", size, "elements of a query and of a key"},
        {"value_size", "", "", size, "elements of a value, by default those of a key"},
        {"order", "", "BSHD", Word{{"BSHD", "BHSD", "BHDS"}},
         "in memory: batch, position (S), head and element (D)"},
    };
}

Summary summarize_attention(const Command& pass) {
    const AttentionShape shape(pass);
    const std::int64_t causal = pass.integer("causal");
    const std::int64_t depth = is_backward(pass) ? 3 * shape.key_size + 2 * shape.value_size
                                                 : shape.key_size + shape.value_size;
    const std::size_t bytes =
        shape.q.byte_count() + shape.k.byte_count() + shape.v.byte_count() + shape.o.byte_count();
    return {.direction = is_backward(pass) ? "bwd" : "fwd",
            .layout = pass.text("order"),
            .shape = fmt::format(
                "b{} h{}{} q{} k{} d{}{}", shape.batch, shape.heads,
                shape.key_heads != shape.heads ? fmt::format("/{}", shape.key_heads) : "",
                shape.queries, shape.keys, shape.key_size, causal != 0 ? " causal" : ""),
            .flops = 2 * visible_scores(shape, causal) * static_cast<double>(depth) *
                     static_cast<double>(shape.batch * shape.heads),
            .bytes = static_cast<double>((is_backward(pass) ? 2 : 1) * bytes)};
}

}  // namespace tandem::driver

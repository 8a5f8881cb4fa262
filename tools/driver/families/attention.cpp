/** @file
 * The `attention` commands. */
#include "reference/attention.hpp"

#include <cmath>

#include <fmt/core.h>

#include <tandem/attention.hpp>

#include "driver/families/families.hpp"
#include "driver/families/parts/plain.hpp"

namespace tandem::driver {
namespace {

using reference::Description;

struct AttentionShape {
    explicit AttentionShape(const Command& command)
        : batch(command.integer("batchsize")),
          heads(command.integer("heads")),
          key_heads(command.integer(command.is_default("key_heads") ? "heads" : "key_heads")),
          queries(command.integer("queries")),
          keys(command.integer("keys")),
          key_size(command.integer("head_size")),
          value_size(
              command.integer(command.is_default("value_size") ? "head_size" : "value_size")) {
        if (heads % key_heads != 0)
            throw UsageError(fmt::format("{} key heads do not divide {} heads", key_heads, heads));
        const auto tensor = [&](std::int64_t count, std::int64_t length, std::int64_t size) {
            Description described = reference::packed(command.type(), {batch, count, length, size});
            const std::int64_t sequence = count * length * size;
            if (command.text("order") == "BSHD")
                described.strides = {sequence, size, count * size, 1};
            if (command.text("order") == "BHDS")
                described.strides = {sequence, length * size, 1, length};
            return described;
        };
        q = tensor(heads, queries, key_size);
        k = tensor(key_heads, keys, key_size);
        v = tensor(key_heads, keys, value_size);
        o = tensor(heads, queries, value_size);
        const std::string& kind = command.text("bias");
        if (kind == "keys") bias = reference::packed(q.type, {batch, 1, 1, keys});
        if (kind == "heads") bias = reference::packed(q.type, {1, heads, queries, keys});
        if (kind == "full") bias = reference::packed(q.type, {batch, heads, queries, keys});
    }

    std::int64_t batch, heads, key_heads, queries, keys, key_size, value_size;
    Description q, k, v, o;
    std::optional<Description> bias;
};

class AttentionOperation final : public PlainOperation {
public:
    AttentionOperation(const Handle& handle, const Command& pass)
        : PlainOperation(handle, pass, "Attention"),
          shape_(pass),
          // The scores then have a deviation of 4/3, so that a few keys carry much of the weight.
          q_(input("q", shape_.q, {-2, 2})),
          k_(input("k", shape_.k, {-2, 2})),
          v_(input("v", shape_.v)),
          o_(output("o", shape_.o)),
          lse_(output("lse", reference::packed(miopenFloat,
                                               {shape_.batch, shape_.heads, shape_.queries}))),
          call_{.scale = static_cast<float>(1 / std::sqrt(shape_.key_size)),
                .causal = static_cast<tandemCausal_t>(pass.integer("causal")),
                .dropout = static_cast<float>(pass.real("dropout"))} {
        add_optional_inputs();
        is_backward(pass) ? prepare_backward() : prepare_forward();
    }

private:
    void add_optional_inputs() {
        if (shape_.bias) call_.bias = *(bias_ = &input("bias", *shape_.bias));
        if (command().integer("key_lengths") != 0) {
            const auto keys = static_cast<double>(shape_.keys);
            key_lengths_ = &input("key_lengths", reference::packed(miopenInt32, {shape_.batch}),
                                  {keys / 2, keys});
            call_.key_lengths = *key_lengths_;
        }
        if (call_.dropout != 0) {
            call_.seed = output("seed", reference::packed(miopenInt64, {2}));
            call_.seed.write(std::vector<std::uint64_t>{seed_of(command()), 0});
        }
    }

    void prepare_forward() {
        const bool saves = does_backward(command());
        launch_ = [this, lse = saves ? client::View(lse_) : client::View()] {
            call_.forward(q_, k_, v_, o_, lse);
        };
        verify_ = [this, saves] {
            const reference::Attended expected = attention_forward(options(), inputs());
            std::vector checks{compared(o_, expected.o)};
            if (saves) checks.push_back(compared(lse_, expected.lse, "Log-sum-exp"));
            return checks;
        };
    }

    void prepare_backward() {
        const Operand& d_o = input("do", shape_.o);
        const Operand& dq = output("dq", shape_.q);
        const Operand& dk = output("dk", shape_.k);
        const Operand& dv = output("dv", shape_.v);
        call_.forward(q_, k_, v_, o_, lse_);
        launch_ = [&] { call_.backward(d_o, q_, k_, v_, o_, lse_, dq, dk, dv); };
        verify_ = [&] {
            const reference::AttentionGradients expected =
                attention_backward(options(), inputs(), o_.values(), lse_.values(), d_o.initial());
            return std::vector{compared(dq, expected.dq, "Queries"),
                               compared(dk, expected.dk, "Keys"),
                               compared(dv, expected.dv, "Values")};
        };
    }

    reference::Attention options() const {
        reference::Attention attention{.scale = *call_.scale,
                                       .causal = call_.causal,
                                       .dropout = call_.dropout,
                                       .seed = seed_of(command())};
        if (bias_ != nullptr) attention.bias = bias_->initial();
        if (key_lengths_ != nullptr) {
            const std::vector<double> lengths = key_lengths_->initial().values;
            attention.key_lengths.assign(lengths.begin(), lengths.end());
        }
        return attention;
    }

    reference::AttentionInputs inputs() const { return {q_.initial(), k_.initial(), v_.initial()}; }

    AttentionShape shape_;
    const Operand& q_;
    const Operand& k_;
    const Operand& v_;
    const Operand& o_;
    const Operand& lse_;
    const Operand* bias_ = nullptr;
    const Operand* key_lengths_ = nullptr;
    client::Attention call_;
};

/** The scores of one head that a causal mask leaves. */
double visible_scores(const AttentionShape& shape, std::int64_t causal) {
    const auto queries = static_cast<double>(shape.queries);
    const auto keys = static_cast<double>(shape.keys);
    if (causal == tandemCausalNone) return queries * keys;
    const double side = std::min(queries, keys);
    return side * (side + 1) / 2 + side * ((causal == tandemCausalTopLeft ? queries : keys) - side);
}

Summary summarize(const Command& pass) {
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
            .bytes = static_cast<double>((is_backward(pass) ? 2 : 1) * bytes +
                                         (shape.bias ? shape.bias->byte_count() : 0))};
}

Flags own_flags() {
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
        {"causal", "c", "0", Integer{0, 2}, "0 no mask, 1 from the top left, 2 the bottom right"},
        {"bias", "", "none", Word{{"none", "keys", "heads", "full"}},
         "add a row for each sequence, a matrix for each head, or one for each of both"},
        {"key_lengths", "", "0", boolean, "give each sequence from half to all of the keys"},
        {"dropout", "p", "0", Real{}, "the probability that a weight is dropped"},
        direction_flag(),
        do_backward_flag(),
    };
}

}  // namespace

const Family& attention_family() {
    static const Family family{
        .variants = {TANDEM_FLOAT_VARIANTS("attention")},
        .help = "Fused attention",
        .flags = own_flags() + seed_flags("", "") + common_flags("10") + device_flags(),
        .passes = forward_and_backward,
        .summarize = summarize,
        .prepare = prepare<AttentionOperation>,
    };
    return family;
}

}  // namespace tandem::driver

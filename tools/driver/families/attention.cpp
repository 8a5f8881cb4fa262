/** @file
 * The `attention` commands. */
#include "reference/attention.hpp"

#include <tandem/attention.hpp>

#include "driver/families/families.hpp"
#include "driver/families/parts/attention_shape.hpp"
#include "driver/families/parts/plain.hpp"

namespace tandem::driver {
namespace {

using reference::Description;

Description bias_of(const AttentionShape& shape, std::string_view kind) {
    if (kind == "keys") return reference::packed(shape.q.type, {shape.batch, 1, 1, shape.keys});
    return reference::packed(
        shape.q.type, {kind == "full" ? shape.batch : 1, shape.heads, shape.queries, shape.keys});
}

class AttentionOperation final : public PlainOperation {
public:
    AttentionOperation(const Handle& handle, const Command& pass)
        : PlainOperation(handle, pass, "Attention"),
          shape_(pass),
          q_(input("q", shape_.q, AttentionShape::queries_and_keys())),
          k_(input("k", shape_.k, AttentionShape::queries_and_keys())),
          v_(input("v", shape_.v)),
          o_(output("o", shape_.o)),
          lse_(output(
              "lse", reference::packed(miopenFloat, {shape_.batch, shape_.heads, shape_.queries}))),
          call_{.scale = shape_.scale(),
                .causal = static_cast<tandemCausal_t>(pass.integer("causal")),
                .dropout = static_cast<float>(pass.real("dropout"))} {
        add_optional_inputs();
        is_backward(pass) ? prepare_backward() : prepare_forward();
    }

private:
    void add_optional_inputs() {
        if (!command().is_default("bias")) {
            bias_ = &input("bias", bias_of(shape_, command().text("bias")));
            call_.bias = *bias_;
        }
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

Flags own_flags() {
    return {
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
        .flags = attention_shape_flags() + own_flags() + seed_flags("", "") + common_flags("10") +
                 device_flags(),
        .passes = forward_and_backward,
        .summarize = summarize_attention,
        .prepare = prepare<AttentionOperation>,
    };
    return family;
}

}  // namespace tandem::driver

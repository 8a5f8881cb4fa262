/** @file
 * Runs the references on small cases, and prints what went in and came out for compare.py, which
 * knows each case's options by its name. A line is: case, tensor, lengths, values. */
#include <cstdio>
#include <string>

#include "reference/attention.hpp"
#include "reference/ctc.hpp"
#include "reference/dropout.hpp"
#include "reference/layer_norm.hpp"
#include "reference/lrn.hpp"
#include "reference/matmul.hpp"
#include "reference/pooling.hpp"
#include "reference/reduction.hpp"
#include "reference/rnn.hpp"
#include "reference/softmax.hpp"

namespace tandem::reference {
namespace {

class Case {
public:
    Case(const char* operation, int variant)
        : name_(std::string(operation) + ":" + std::to_string(variant)) {}

    HostTensor input(const char* role, const Lengths& lengths) {
        HostTensor tensor = random_reals(packed(miopenDouble, lengths), ++seed_);
        print(role, tensor);
        return tensor;
    }

    void print(const char* role, const Expected& result) const { print(role, result.tensor); }

    void print(const char* role, const HostTensor& tensor) const {
        std::printf("%s %s %s", name_.c_str(), role, join(tensor.lengths()).c_str());
        for (const double value : tensor.values) std::printf(" %.17g", value);
        std::printf("\n");
    }

private:
    std::string name_;
    std::uint64_t seed_ = 0;
};

const Lengths images{2, 6, 5, 4};

void print_pooling(miopenPoolingMode_t mode) {
    Case shown("pooling", mode);
    const Pooling pooling{mode, {2, 3, 3}, {1, 0, 1}, {1, 2, 2}};
    const HostTensor x = shown.input("x", {2, 2, 4, 7, 6});
    const Pooled pooled = pool_forward(pooling, x);
    shown.print("y", pooled.y);
    shown.print("dx", pool_backward(pooling, x, shown.input("dy", pooled.y.tensor.lengths())));
    if (mode != miopenPoolingMax) return;
    shown.print("indices", HostTensor{pooled.y.tensor.description,
                                      {pooled.in_image.begin(), pooled.in_image.end()}});
}

void print_softmax(int variant) {
    Case shown("softmax", variant);
    const Softmax softmax{variant / 2 == 0 ? MIOPEN_SOFTMAX_ACCURATE : MIOPEN_SOFTMAX_LOG,
                          static_cast<miopenSoftmaxMode_t>(variant % 2)};
    const Expected y = softmax_forward(softmax, shown.input("x", images));
    shown.print("y", y);
    shown.print("dx", softmax_backward(softmax, y.tensor, shown.input("dy", images)));
}

void print_reduction(miopenReduceTensorOp_t operation) {
    Case shown("reduction", operation);
    const Reduced reduced =
        reduce(operation, shown.input("x", images), packed(miopenDouble, {1, 6, 1, 4}));
    shown.print("y", reduced.values);
    if (operation >= MIOPEN_REDUCE_TENSOR_MIN && operation <= MIOPEN_REDUCE_TENSOR_AMAX)
        shown.print("indices", reduced.indices);
}

void print_lrn(miopenLRNMode_t mode) {
    Case shown("lrn", mode);
    const Lrn lrn{mode, 3, 2, 0.75, 1.5};
    const HostTensor x = shown.input("x", images);
    shown.print("y", lrn_forward(lrn, x).y);
    shown.print("dx", lrn_backward(lrn, x, shown.input("dy", images)));
}

void print_dropout() {
    Case shown("dropout", 0);
    const HostTensor mask = dropout_mask(images, 0.25, 1);
    shown.print("mask", mask);
    shown.print("y", drop_out(shown.input("x", images), mask, 0.25));
}

void print_norm(int variant) {
    Case shown("norm", variant);
    const LayerNorm norm = variant == 2 ? LayerNorm::in_groups(images, 3)
                                        : LayerNorm::from_axis(images, 2 + variant, variant == 0);
    const HostTensor x = shown.input("x", images);
    const HostTensor weight = shown.input("w", {norm.parameters});
    const NormalizedRows forward =
        layer_norm_forward(norm, x, weight, shown.input("b", {norm.parameters}));
    const RowGradients backward = layer_norm_backward(norm, x, shown.input("dy", images), weight,
                                                      forward.mean.tensor, forward.rstd.tensor);
    shown.print("y", forward.y);
    shown.print("dx", backward.dx);
    shown.print("dw", backward.dw);
    shown.print("db", backward.db);
}

void print_ctc() {
    Case shown("ctc", 0);
    const CtcResult result =
        ctc_loss({{1, 1, 3, 4, 0}, {3, 0, 2}, {7, 2, 5}, 2}, shown.input("x", {7, 3, 5}));
    shown.print("y", result.losses);
    shown.print("dx", result.gradients);
}

void print_rnn(miopenRNNMode_t cell) {
    Case shown("rnn", cell);
    const Rnn rnn{cell, 5, 3, 2, 2};
    const Lengths state{4, 3, 3};
    const RnnInputs inputs{shown.input("x", {4, 3, 5}), shown.input("hx", state),
                           shown.input("cx", state)};
    const RnnInputs gradients{shown.input("dy", {4, 3, 6}), shown.input("dhy", state),
                              shown.input("dcy", state)};
    const RnnResult result =
        run_rnn(rnn, {2, 4, 3}, shown.input("w", {rnn.weight_count()}), inputs, &gradients);
    shown.print("y", result.forward.sequences);
    shown.print("hy", result.forward.hidden);
    shown.print("cy", result.forward.cell);
    shown.print("dx", result.backward.sequences);
    shown.print("dhx", result.backward.hidden);
    shown.print("dcx", result.backward.cell);
    shown.print("dw", result.dw);
}

/** Both operands broadcast, or else the product has several of the reference's tiles and chunks. */
void print_matmul(int is_large) {
    Case shown("matmul", is_large);
    const HostTensor a = shown.input("a", is_large != 0 ? Lengths{131, 259} : Lengths{2, 1, 5, 7});
    const HostTensor b = shown.input("b", is_large != 0 ? Lengths{259, 275} : Lengths{3, 7, 4});
    const Lengths c = matmul_lengths(a.lengths(), b.lengths());
    const Matmul product{.alpha = 0.5,
                         .beta = -2,
                         .bias = shown.input("bias", {c.back()}),
                         .residual = shown.input("residual", {c.end()[-2], 1}),
                         .activation = Activation{miopenActivationLEAKYRELU, 0.25}};
    shown.print("y", matmul(product, a, b, shown.input("c", c)));
}

/** Each has grouped heads. The last has every option, and a query that sees no key. */
void print_attention(tandemCausal_t causal) {
    Case shown("attention", causal);
    Attention attention{.scale = 0.7, .causal = causal};
    const AttentionInputs inputs{shown.input("q", {2, 4, 3, 5}), shown.input("k", {2, 2, 8, 5}),
                                 shown.input("v", {2, 2, 8, 6})};
    if (causal == tandemCausalBottomRight) {
        attention.bias = shown.input("bias", {1, 4, 3, 8});
        attention.key_lengths = {7, 2};
        attention.dropout = 0.25;
        shown.print("mask", dropout_mask({2, 4, 3, 8}, attention.dropout, attention.seed));
    }
    const Attended forward = attention_forward(attention, inputs);
    const AttentionGradients backward = attention_backward(
        attention, inputs, forward.o.tensor, forward.lse.tensor, shown.input("dy", {2, 4, 3, 6}));
    shown.print("y", forward.o);
    shown.print("dq", backward.dq);
    shown.print("dk", backward.dk);
    shown.print("dv", backward.dv);
}

template <class Variant>
void print_each(void (*print)(Variant), int count) {
    for (int variant = 0; variant < count; ++variant) print(static_cast<Variant>(variant));
}

}  // namespace
}  // namespace tandem::reference

int main() {
    using namespace tandem::reference;
    print_each(print_pooling, 3);
    print_each(print_softmax, 4);
    print_each(print_reduction, 8);
    print_each(print_lrn, 2);
    print_dropout();
    print_each(print_norm, 3);
    print_ctc();
    print_each(print_rnn, 4);
    print_each(print_matmul, 2);
    print_each(print_attention, 3);
}

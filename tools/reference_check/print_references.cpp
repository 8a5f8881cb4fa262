/** @file
 * Runs the references on small cases, and prints what went in and came out for compare.py, which
 * knows each case's options by its name. A line is: case, tensor, lengths, values. */
#include <array>
#include <cmath>
#include <cstdio>
#include <string>

#include "reference/attention.hpp"
#include "reference/ctc.hpp"
#include "reference/dropout.hpp"
#include "reference/layer_norm.hpp"
#include "reference/lrn.hpp"
#include "reference/matmul.hpp"
#include "reference/misc.hpp"
#include "reference/pooling.hpp"
#include "reference/reduction.hpp"
#include "reference/rnn.hpp"
#include "reference/softmax.hpp"
#include "reference/tensor_functions.hpp"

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

    HostTensor integers(const char* role, const Lengths& lengths, int low, int high) {
        HostTensor tensor = random_integers(packed(miopenDouble, lengths), ++seed_, low, high);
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

void print_cat() {
    Case shown("cat", 0);
    shown.print(
        "y", concatenate(std::array{shown.input("a", images), shown.input("b", {2, 6, 3, 4})}, 2));
}

void print_glu() {
    Case shown("glu", 0);
    const HostTensor x = shown.input("x", images);
    shown.print("y", glu_forward(x, 1));
    shown.print("dx", glu_backward(x, shown.input("dy", {2, 3, 5, 4}), 1));
}

void print_rope() {
    Case shown("rope", 0);
    const HostTensor cos = shown.input("cos", {5, 4});
    const HostTensor sin = shown.input("sin", {5, 4});
    shown.print("y", rope_forward(shown.input("x", images), cos, sin, miopenDouble));
    shown.print("dx", rope_backward(shown.input("dy", images), cos, sin, miopenDouble));
}

/** The k-th value, the least, the largest, the sum and the product. */
void print_along_axis(int variant) {
    Case shown("along_axis", variant);
    const HostTensor x = shown.input("x", images);
    if (variant >= 3) {
        const auto operation =
            variant == 3 ? MIOPEN_REDUCE_CALCULATION_SUM : MIOPEN_REDUCE_CALCULATION_PROD;
        return shown.print("y", calculate_along(operation, x, 1, true, miopenDouble));
    }
    const Reduced chosen = variant == 0
                               ? kth_value(x, 3, 1)
                               : extreme_along(static_cast<miopenReduceExtremeOp_t>(variant), x, 1);
    shown.print("y", chosen.values);
    shown.print("indices", chosen.indices);
}

void print_prelu(int per_channel) {
    Case shown("prelu", per_channel);
    const HostTensor x = shown.input("x", images);
    const HostTensor weight = shown.input("w", {per_channel != 0 ? 6 : 1, 1, 1});
    const PreluGradients gradients = prelu_backward(x, weight, shown.input("dy", images));
    shown.print("y", binary(tandemBinaryPRelu, x, weight, x.description));
    shown.print("dx", gradients.dx);
    shown.print("dw", gradients.dweight);
}

void print_getitem() {
    Case shown("getitem", 0);
    const std::array indices{shown.integers("i", {9}, -6, 5), shown.integers("j", {9}, -5, 4)};
    const HostTensor zeros = filled(packed(miopenDouble, images), 0);
    const HostTensor dy = shown.input("gradient", {2, 9, 2});
    const HostTensor errors = filled(packed(miopenInt32, {2}), 0);
    shown.print("y", getitem_backward({{1, 2}, {3, 0, 4, 2}}, dy, indices, zeros, errors).dx);
}

void print_soft_margin(miopenLossReductionMode_t reduction) {
    Case shown("soft_margin", reduction);
    const HostTensor x = shown.input("x", images);
    const HostTensor target = shown.input("target", images);
    const Expected y = soft_margin_loss(x, target, reduction);
    shown.print("y", y);
    shown.print("dx",
                soft_margin_gradient(x, target, shown.input("dy", y.tensor.lengths()), reduction));
}

void print_multi_margin(int variant) {
    Case shown("multi_margin", variant);
    const MultiMargin loss{1 + variant / 3, 0.75,
                           static_cast<miopenLossReductionMode_t>(variant % 3)};
    const HostTensor x = shown.input("x", {5, 7});
    const HostTensor target = shown.integers("target", {5}, 0, 6);
    shown.print("y", multi_margin_loss(loss, x, target, shown.input("w", {7})));
}

/** Each kind, first plain and then with its options reversed. */
void print_adam(int variant) {
    Case shown("adam", variant);
    const auto kind = static_cast<Adam::Kind>(variant / 2);
    const bool is_other = variant % 2 != 0;
    const bool is_fused = kind != Adam::Kind::transformers;
    const Adam adam{kind,
                    is_other && is_fused,
                    is_other && is_fused,
                    is_fused || !is_other,
                    0.25,
                    0.75,
                    0.875,
                    0.5,
                    0.125,
                    -1,
                    3};
    const AdamState state{shown.input("x", images), shown.input("m", images),
                          shown.integers("v", images, 0, 3), shown.integers("u", images, 0, 3)};
    const AdamState next = adam_step(adam, state, shown.input("g", images));
    shown.print("y", next.parameter);
    shown.print("next_m", next.mean);
    shown.print("next_v", next.square);
    if (adam.amsgrad) shown.print("next_u", next.most_square);
}

/** The logarithm and the root take the magnitudes. */
void print_unary(tandemUnaryOp_t operation) {
    Case shown("unary", operation);
    HostTensor x = shown.integers("quarters", images, -12, 12);
    const bool is_positive = operation == tandemUnarySqrt || operation == tandemUnaryLog;
    for (double& value : x.values)
        value = (value == 0 ? 1 : is_positive ? std::abs(value) : value) / 4;
    shown.print("x", x);
    shown.print("y", unary(operation, x, x.description));
}

void print_binary(tandemBinaryOp_t operation) {
    Case shown("binary", operation);
    const HostTensor a = shown.integers("a", {2, 1, 5, 4}, -3, 3);
    shown.print("y", binary(operation, a, shown.integers("b", {6, 1, 4}, 1, 3),
                            packed(miopenDouble, images)));
}

/** `where`, a gather, and casts to bf16 and to int32. */
void print_selection(int variant) {
    Case shown("selection", variant);
    HostTensor x = shown.input("x", images);
    const HostTensor picks = shown.integers("i", {5, 1}, -2, 2);
    if (variant == 0)
        return shown.print("y", where(picks, x, shown.input("b", {4}), x.description));
    if (variant == 1) return shown.print("y", gather(x, picks, 1));
    for (double& value : x.values) value *= 64;
    shown.print("y", cast(x, packed(variant == 2 ? miopenBFloat16 : miopenInt32, images)));
}

void print_pad(tandemPadMode_t mode) {
    Case shown("pad", mode);
    shown.print("y", pad({mode, {0, 0, 2, 3}, 1.5}, shown.input("x", images), {2, 6, 8, 9}));
}

/** Those of ONNX's forms that PyTorch has. */
void print_resize(int variant) {
    Case shown("resize", variant);
    const std::array<Resizing, 5> forms{
        {{tandemResizeLinear, tandemResizePytorchHalfPixel},
         {tandemResizeLinear, tandemResizeAlignCorners},
         {tandemResizeFloor, tandemResizeAsymmetric},
         {tandemResizeNearestTiesUp, tandemResizeHalfPixel},
         {tandemResizeLinear, tandemResizeHalfPixel, {1, 1, 1.75, 0.875}}}};
    shown.print("y", resize(forms[variant], shown.input("x", images), {2, 6, 8, 3}));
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
    print_cat();
    print_glu();
    print_rope();
    print_each(print_along_axis, 5);
    print_each(print_prelu, 2);
    print_getitem();
    print_each(print_soft_margin, 3);
    print_each(print_multi_margin, 6);
    print_each(print_adam, 6);
    print_each(print_unary, 13);
    print_each(print_binary, 11);
    print_each(print_selection, 4);
    print_each(print_pad, 4);
    print_each(print_resize, 5);
}

// The references' gradients against finite differences of the references' own forward passes.
#include <cmath>
#include <functional>
#include <numeric>

#include <gtest/gtest.h>

#include "reference/attention.hpp"
#include "reference/ctc.hpp"
#include "reference/dropout.hpp"
#include "reference/layer_norm.hpp"
#include "reference/lrn.hpp"
#include "reference/misc.hpp"
#include "reference/pooling.hpp"
#include "reference/rnn.hpp"
#include "reference/softmax.hpp"
#include "reference/tensor_functions.hpp"

namespace tandem::reference {
namespace {

HostTensor random(const Lengths& lengths, std::uint64_t seed) {
    return random_reals(packed(miopenDouble, lengths), seed);
}

double dot(const Expected& result, const HostTensor& weights) {
    return std::inner_product(weights.values.begin(), weights.values.end(),
                              result.tensor.values.begin(), 0.0);
}

/// Moves each element of `input` both ways. A central difference is off by about the step squared,
/// and by the loss's rounding over the step.
void expect_gradient(const Expected& gradient, HostTensor& input,
                     const std::function<double()>& loss) {
    constexpr double step = 1e-6;
    ASSERT_EQ(gradient.tensor.values.size(), input.values.size());
    for (std::size_t index = 0; index < input.values.size(); ++index) {
        const double original = input.values[index];
        input.values[index] = original + step;
        const double above = loss();
        input.values[index] = original - step;
        const double below = loss();
        input.values[index] = original;
        ASSERT_NEAR(gradient.tensor.values[index], (above - below) / (2 * step), 1e-7)
            << "at " << index;
    }
}

class ReferenceGradient : public testing::Test {
protected:
    HostTensor x = random({2, 4, 3, 5}, 1);
    HostTensor dy = random(x.lengths(), 2);
};

TEST_F(ReferenceGradient, Pooling) {
    for (const auto mode :
         {miopenPoolingMax, miopenPoolingAverage, miopenPoolingAverageInclusive}) {
        const Pooling pooling{mode, {2, 3}, {1, 1}, {1, 2}};
        dy = random(pooled_lengths(pooling, x.lengths()), 2);
        expect_gradient(pool_backward(pooling, x, dy), x,
                        [&] { return dot(pool_forward(pooling, x).y, dy); });
    }
}

TEST_F(ReferenceGradient, Softmax) {
    for (const Softmax softmax :
         {Softmax{}, Softmax{MIOPEN_SOFTMAX_LOG, MIOPEN_SOFTMAX_MODE_INSTANCE}}) {
        expect_gradient(softmax_backward(softmax, softmax_forward(softmax, x).tensor, dy), x,
                        [&] { return dot(softmax_forward(softmax, x), dy); });
    }
}

TEST_F(ReferenceGradient, Lrn) {
    for (const Lrn lrn : {Lrn{miopenLRNCrossChannel, 3}, Lrn{miopenLRNWithinChannel, 2}}) {
        expect_gradient(lrn_backward(lrn, x, dy), x,
                        [&] { return dot(lrn_forward(lrn, x).y, dy); });
    }
}

TEST_F(ReferenceGradient, Dropout) {
    const HostTensor mask = dropout_mask(x.lengths(), 0.25, 1);
    expect_gradient(drop_out(dy, mask, 0.25), x, [&] { return dot(drop_out(x, mask, 0.25), dy); });
}

TEST_F(ReferenceGradient, LayerNorms) {
    for (const bool centres : {true, false}) {
        const LayerNorm norm = LayerNorm::from_axis(x.lengths(), 2, centres);
        HostTensor weight = random({norm.parameters}, 3);
        HostTensor bias = random({norm.parameters}, 4);
        const NormalizedRows forward = layer_norm_forward(norm, x, weight, bias);
        const RowGradients gradients =
            layer_norm_backward(norm, x, dy, weight, forward.mean.tensor, forward.rstd.tensor);
        const auto loss = [&] { return dot(layer_norm_forward(norm, x, weight, bias).y, dy); };
        expect_gradient(gradients.dx, x, loss);
        expect_gradient(gradients.dw, weight, loss);
        expect_gradient(gradients.db, bias, loss);
    }
}

TEST_F(ReferenceGradient, Attention) {
    AttentionInputs inputs{x, random({2, 2, 6, 5}, 3), random({2, 2, 6, 3}, 4)};
    dy = random({2, 4, 3, 3}, 2);
    // In the second, the first query of the last sequence sees no key.
    for (const Attention& attention :
         {Attention{},
          Attention{0.7, tandemCausalBottomRight, random({1, 4, 3, 6}, 5), {5, 2}, 0.25}}) {
        const Attended forward = attention_forward(attention, inputs);
        const AttentionGradients gradients =
            attention_backward(attention, inputs, forward.o.tensor, forward.lse.tensor, dy);
        const auto loss = [&] { return dot(attention_forward(attention, inputs).o, dy); };
        expect_gradient(gradients.dq, inputs.q, loss);
        expect_gradient(gradients.dk, inputs.k, loss);
        expect_gradient(gradients.dv, inputs.v, loss);
    }
}

TEST_F(ReferenceGradient, Glu) {
    dy = random({2, 2, 3, 5}, 2);
    expect_gradient(glu_backward(x, dy, 1), x, [&] { return dot(glu_forward(x, 1), dy); });
}

TEST_F(ReferenceGradient, Rope) {
    const HostTensor cos = random({4, 3, 5}, 3);
    const HostTensor sin = random({4, 3, 5}, 4);
    expect_gradient(rope_backward(dy, cos, sin, miopenDouble), x,
                    [&] { return dot(rope_forward(x, cos, sin, miopenDouble), dy); });
}

TEST_F(ReferenceGradient, Prelu) {
    for (const std::int64_t weights : {1, 4}) {
        HostTensor weight = random({weights, 1, 1}, 3);
        const PreluGradients gradients = prelu_backward(x, weight, dy);
        const auto loss = [&] {
            return dot(binary(tandemBinaryPRelu, x, weight, x.description), dy);
        };
        expect_gradient(gradients.dx, x, loss);
        expect_gradient(gradients.dweight, weight, loss);
    }
}

TEST_F(ReferenceGradient, Getitem) {
    const HostTensor index{packed(miopenInt32, {3}), {1, -1, 1}};
    dy = random({2, 3, 3, 5}, 2);
    const IndexingGradient gradient = getitem_backward(
        {{1}}, dy, {&index, 1}, filled(x.description, 0), filled(packed(miopenInt32, {1}), 0));
    expect_gradient(gradient.dx, x, [&] { return dot(gather(x, index, 1), dy); });
}

TEST_F(ReferenceGradient, SoftMarginLoss) {
    const HostTensor target = random(x.lengths(), 3);
    for (const auto reduction :
         {MIOPEN_LOSS_REDUCTION_NONE, MIOPEN_LOSS_REDUCTION_SUM, MIOPEN_LOSS_REDUCTION_MEAN}) {
        dy = random(soft_margin_loss(x, target, reduction).tensor.lengths(), 2);
        expect_gradient(soft_margin_gradient(x, target, dy, reduction), x,
                        [&] { return dot(soft_margin_loss(x, target, reduction), dy); });
    }
}

TEST_F(ReferenceGradient, Ctc) {
    Ctc ctc{{1, 1, 2, 3}, {3, 1}, {6, 4}};
    x = random({6, 2, 4}, 1);
    const HostTensor ones = filled(packed(miopenDouble, {2}), 1);
    const auto loss = [&] { return dot(ctc_loss(ctc, x).losses, ones); };
    expect_gradient(ctc_loss(ctc, x).gradients, x, loss);

    // This gradient is by the probabilities, and the input is their logarithms.
    ctc.takes_logits = false;
    Expected gradients = ctc_loss(ctc, x).gradients;
    for (std::size_t index = 0; index < x.values.size(); ++index)
        gradients.tensor.values[index] *= std::exp(x.values[index]);
    expect_gradient(gradients, x, loss);
}

TEST_F(ReferenceGradient, Rnn) {
    const std::vector lengths{2, 3};
    for (const auto cell : {miopenRNNRELU, miopenRNNTANH, miopenLSTM, miopenGRU}) {
        const Rnn rnn{cell, 2, 2, 2, 2, true, cell == miopenRNNTANH, 0.25, 1};
        HostTensor weights = random({rnn.weight_count()}, 1);
        RnnInputs inputs{random({3, 2, 2}, 2), random({4, 2, 2}, 3), random({4, 2, 2}, 4)};
        const RnnInputs gradients{random({3, 2, 4}, 5), random({4, 2, 2}, 6), random({4, 2, 2}, 7)};
        const RnnResult result = run_rnn(rnn, lengths, weights, inputs, &gradients);
        const auto loss = [&] {
            const RnnOutputs outputs = run_rnn(rnn, lengths, weights, inputs).forward;
            return dot(outputs.sequences, gradients.sequences) +
                   dot(outputs.hidden, gradients.hidden) + dot(outputs.cell, gradients.cell);
        };
        expect_gradient(result.backward.sequences, inputs.sequences, loss);
        expect_gradient(result.backward.hidden, inputs.hidden, loss);
        expect_gradient(result.backward.cell, inputs.cell, loss);
        expect_gradient(result.dw, weights, loss);
    }
}

}  // namespace
}  // namespace tandem::reference

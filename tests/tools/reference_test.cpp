/** @file
 * Every other test trusts the references, so these check them against values worked out from the
 * definitions, and check that a wrong result cannot pass. */
#include <cmath>
#include <numeric>

#include "reference/activation.hpp"
#include "reference/compare.hpp"
#include "reference/convolution.hpp"
#include "reference/ctc.hpp"
#include "reference/matmul.hpp"
#include "reference/number_format.hpp"
#include "reference/rnn.hpp"
#include "tests/tools/shell.hpp"

namespace tandem::reference {
namespace {

using Values = std::vector<double>;

double dot(const HostTensor& a, const HostTensor& b) {
    return std::inner_product(a.values.begin(), a.values.end(), b.values.begin(), 0.0);
}

TEST(NumberFormat, RoundsToNearestWithTiesToEven) {
    EXPECT_EQ(round_to(miopenHalf, 2049), 2048);
    EXPECT_EQ(round_to(miopenHalf, 2051), 2052);
    EXPECT_EQ(round_to(miopenHalf, 2049 + 1e-9), 2050);  // Through a float it would be a tie.
    EXPECT_EQ(round_to(miopenHalf, 65519), 65504);
    EXPECT_EQ(round_to(miopenHalf, -65520), -HUGE_VAL);
    EXPECT_EQ(round_to(miopenHalf, 0x1.8p-24), 0x1p-23);
    EXPECT_EQ(round_to(miopenHalf, 0x1p-25), 0);
    EXPECT_EQ(round_to(miopenBFloat16, 257), 256);
    EXPECT_EQ(round_to(miopenBFloat16, 259), 260);
    EXPECT_EQ(round_to(miopenFloat8_fnuz, 1e6), 240);
    EXPECT_EQ(round_to(miopenBFloat8_fnuz, -1e6), -57344);
    EXPECT_EQ(round_to(miopenInt8, 130), -126);
    EXPECT_TRUE(std::isnan(round_to(miopenHalf, std::nan(""))));
}

TEST(HostTensor, LiesInMemoryAsItsLayoutSays) {
    const auto in_memory = [](const Description& description) {
        HostTensor tensor = filled(description, 0);
        std::iota(tensor.values.begin(), tensor.values.end(), 0);
        const Bytes bytes = to_bytes(tensor, std::byte{99});
        EXPECT_EQ(from_bytes(description, bytes).values, tensor.values);
        return from_bytes(packed(miopenInt8, {std::ssize(bytes)}), bytes).values;
    };
    EXPECT_EQ(in_memory(packed(miopenInt8, {1, 2, 1, 3}, miopenTensorNHWC)),
              (Values{0, 3, 1, 4, 2, 5}));
    EXPECT_EQ(in_memory(packed(miopenInt8, {1, 8, 1, 2}, miopenTensorNCHWc4)),
              (Values{0, 2, 4, 6, 1, 3, 5, 7, 8, 10, 12, 14, 9, 11, 13, 15}));
    EXPECT_EQ(in_memory({miopenInt8, {2, 2}, {3, 1}}), (Values{0, 1, 99, 2, 3}));
}

TEST(ReferenceMatmul, BroadcastsAndSaturates) {
    const HostTensor a{packed(miopenInt8, {2, 1, 2}), {1, 2, -30, -40}};
    const HostTensor b{packed(miopenInt8, {2, 2}), {1, 10, 2, 100}};
    const HostTensor bias{packed(miopenInt32, {2}), {3, 4}};
    const Lengths lengths = matmul_lengths(a.lengths(), b.lengths());
    ASSERT_EQ(lengths, (Lengths{2, 1, 2}));
    const Expected wide = matmul({.bias = bias}, a, b, {packed(miopenInt32, lengths)});
    EXPECT_EQ(wide.tensor.values, (Values{8, 214, -107, -4296}));
    EXPECT_EQ(wide.error, Values(4));
    EXPECT_EQ(matmul({.bias = bias}, a, b, {packed(miopenInt8, lengths)}).tensor.values,
              (Values{8, 127, -107, -128}));
}

TEST(ReferenceConvolution, CorrelatesWithStridePaddingAndDilation) {
    const HostTensor x{packed(miopenFloat, {1, 1, 5}), {1, 2, 3, 4, 5}};
    const HostTensor w{packed(miopenFloat, {1, 1, 2}), {10, 1}};
    const Convolution convolution{.pads = {1}, .strides = {2}, .dilations = {2}};
    const Description y =
        packed(miopenFloat, output_lengths(convolution, x.lengths(), w.lengths()));
    EXPECT_EQ(convolution_forward(convolution, x, w, y).tensor.values, (Values{2, 24, 40}));
}

TEST(ReferenceConvolution, GradientsAreTheAdjointsOfTheForwardPass) {
    for (const bool transposed : {false, true}) {
        const Convolution convolution{{1, 0, 2}, {2, 1, 3}, {1, 2, 1}, 2, transposed};
        const HostTensor x = random_integers(packed(miopenFloat, {2, 6, 5, 7, 9}), 1);
        const HostTensor w = random_integers(packed(miopenFloat, {6, 3, 3, 2, 4}), 2);
        const Description y =
            packed(miopenFloat, output_lengths(convolution, x.lengths(), w.lengths()));
        const HostTensor dy = random_integers(y, 3);
        const double sum = dot(convolution_forward(convolution, x, w, y).tensor, dy);
        EXPECT_NE(sum, 0);
        EXPECT_EQ(dot(convolution_backward_data(convolution, dy, w, x.description).tensor, x), sum);
        EXPECT_EQ(dot(convolution_backward_weights(convolution, dy, x, w.description).tensor, w),
                  sum);
    }
}

TEST(ReferenceActivation, FollowsTheFormulas) {
    // With alpha 0.25, beta 0.75 and gamma 0.5, at -2 and at 1, in the order of the modes.
    const std::vector<std::pair<double, double>> values{{-2, 1},
                                                        {0.119203, 0.731059},
                                                        {-0.346588, 0.183689},
                                                        {0, 1},
                                                        {0.126928, 1.313262},
                                                        {2, 1},
                                                        {0, 1},
                                                        {0, 0.25},
                                                        {-0.5, 1},
                                                        {-0.216166, 1},
                                                        {0.25, 0.75}};
    for (int mode = 0; const auto& [below, above] : values) {
        const Activation activation{static_cast<miopenActivationMode_t>(mode++), 0.25, 0.75, 0.5};
        EXPECT_NEAR(activate(-2, activation, miopenFloat), below, 1e-6) << activation.mode;
        EXPECT_NEAR(activate(1, activation, miopenFloat), above, 1e-6) << activation.mode;
    }
}

TEST(Compare, NamesTheFirstWrongElement) {
    const Expected expected = exactly(filled(packed(miopenFloat, {2, 3}), 1));
    HostTensor actual = expected.tensor;
    actual.values[4] = std::nan("");
    actual.values[5] = 1.001;
    for (const Match match : {Match::exact, Match::bounded}) {
        EXPECT_TRUE(test::holds(compare(actual, expected, match).message,
                                "2 of 6 elements are wrong: [1, 1] is nan"));
    }
}

TEST(CtcReference, HasRoomForALongInput) {
    // Each of the alignments of one label is a run of it, and all are equally likely.
    constexpr int steps = 6000;
    const CtcResult result =
        ctc_loss({{1}, {1}, {steps}}, filled(packed(miopenFloat, {steps, 1, 10}), 0));
    EXPECT_NEAR(result.losses.tensor.values[0],
                steps * std::log(10) - std::log(steps * (steps + 1) / 2), 1e-8);
    EXPECT_NEAR(result.gradients.tensor.values[1], 0.1 - 2.0 / (steps + 1), 1e-12);
}

TEST(RnnReference, FollowsAnObservedReluOnlyNearZero) {
    const auto scalar = [](double value) { return filled(packed(miopenHalf, {1, 1, 1}), value); };
    const auto slope = [&](double x, double observed) {
        // The sum is x - 1.
        const RnnInputs gradients{scalar(1), scalar(0), scalar(0)};
        return run_rnn({miopenRNNRELU, 1, 1, 1, 1, false}, {1}, filled(packed(miopenHalf, {2}), 1),
                       {scalar(x), scalar(-1), scalar(0)}, &gradients,
                       std::vector{scalar(observed)})
            .backward.sequences.tensor.values[0];
    };
    EXPECT_EQ(slope(1.001, 0), 0);
    EXPECT_EQ(slope(0.999, 0.001), 1);
    EXPECT_EQ(slope(1.01, 0), 1);
    EXPECT_EQ(slope(0.99, 0.001), 0);
}

TEST(Compare, NoticesOneProductMissingFromALongSum) {
    const Convolution convolution{{0}, {1}, {1}};
    for (const miopenDataType_t type : {miopenFloat, miopenHalf}) {
        const HostTensor x = random_reals(packed(type, {1, 4608, 64}), 1);
        HostTensor w = random_reals(packed(type, {1, 4608, 1}), 2);
        w.values.back() = 0.5;
        const Description y = packed(type, {1, 1, 64});
        const Expected right = convolution_forward(convolution, x, w, y);
        w.values.back() = 0;
        const Expected wrong = convolution_forward(convolution, x, w, y);
        EXPECT_TRUE(compare(from_bytes(y, to_bytes(right.tensor)), right).passed());
        EXPECT_GT(compare(from_bytes(y, to_bytes(wrong.tensor)), right).mismatches, 56U);
    }
}

}  // namespace
}  // namespace tandem::reference

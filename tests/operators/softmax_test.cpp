// Softmax: its results and its refusals.
#include "reference/softmax.hpp"

#include <cmath>

#include "tests/operators/arrangement.hpp"

namespace tandem::test {
namespace {

using enum Arrangement;

constexpr miopenSoftmaxAlgorithm_t accurate = MIOPEN_SOFTMAX_ACCURATE;
constexpr miopenSoftmaxAlgorithm_t logarithm = MIOPEN_SOFTMAX_LOG;
constexpr miopenSoftmaxMode_t channel = MIOPEN_SOFTMAX_MODE_CHANNEL;
constexpr miopenSoftmaxMode_t instance = MIOPEN_SOFTMAX_MODE_INSTANCE;

struct SoftmaxCase {
    std::string_view name;
    reference::Lengths lengths;
    reference::Softmax softmax;
    miopenDataType_t type = miopenFloat;
    Arrangement input = channels_first;
    Arrangement output = input;
    float alpha = 1;
    float beta = 0;
    Placement placement = Placement::aligned;
};
using test::operator<<;  // NOLINT(misc-unused-using-decls): GoogleTest finds it by its argument.

// clang-format off
const std::vector<SoftmaxCase> small{
    {"classes", {3, 1000, 1, 1}, {accurate, channel}, miopenHalf},
    {"long_rows", {2, 9, 40, 120}, {logarithm, instance}, miopenHalf, channels_last, channels_last, 0.5, 2},
    {"across_rows", {5, 21, 16, 10}, {accurate, channel}, miopenFloat, channels_first, channels_first, -2, 0.5},
    {"one_channel", {5, 1, 3, 3}, {MIOPEN_SOFTMAX_FAST, channel}},
    {"mixed_layouts", {3, 7, 5, 3}, {logarithm, channel}, miopenBFloat16, channels_last, channels_first},
    {"gaps", {2, 3, 4, 5, 3}, {accurate, instance}, miopenFloat, gapped},
    {"unaligned", {70, 256}, {logarithm, channel}, miopenHalf, channels_first, channels_first, 1, 1, Placement::unaligned},
};

const std::vector<SoftmaxCase> large{
    {"attention", {4096, 512, 1, 1}, {accurate, instance}, miopenBFloat16},
    {"vocabulary", {32, 50257, 1, 1}, {logarithm, channel}, miopenHalf},
    {"round_vocabulary", {32, 32000, 1, 1}, {logarithm, channel}},
    {"segmentation", {4, 21, 128, 128}, {accurate, channel}, miopenHalf},
    {"one_row", {1, 64, 128, 128}, {accurate, instance}},
};
// clang-format on

class Softmax : public CaseTest<SoftmaxCase> {
protected:
    /// Checks a call that blends `expected` into its output.
    void check(reference::Expected expected,
               const std::function<miopenStatus_t(const TestTensor&)>& call) {
        const reference::Description output =
            arranged(given().type, given().lengths, given().output);
        const reference::HostTensor old = old_output(output, given().beta);
        reference::scale(expected, given().alpha);
        reference::add(expected, old, given().beta);
        const TestTensor result(handle, old, given().placement);
        for_each_solver([&] {
            result.reset();
            ASSERT_SUCCESS(call(result));
            EXPECT_TRUE(result.matches(expected));
        });
    }

    // So far from zero that a kernel which did not subtract the largest value would overflow.
    reference::HostTensor input =
        reference::random_reals(arranged(given().type, given().lengths, given().input), 1, 90, 98);
};

TEST_P(Softmax, Forward) {
    const TestTensor x(handle, input, given().placement);
    check(reference::softmax_forward(given().softmax, input), [&](const TestTensor& y) {
        return miopenSoftmaxForward_V2(handle, &given().alpha, x.descriptor, x.data(),
                                       &given().beta, y.descriptor, y.data(),
                                       given().softmax.algorithm, given().softmax.mode);
    });
}

TEST_P(Softmax, Backward) {
    const TestTensor y(handle, reference::softmax_forward(given().softmax, input).tensor,
                       given().placement);
    const TestTensor dy(handle, reference::random_reals(input.description, 2), given().placement);
    check(reference::softmax_backward(given().softmax, y.values(), dy.values()),
          [&](const TestTensor& dx) {
              return miopenSoftmaxBackward_V2(handle, &given().alpha, y.descriptor, y.data(),
                                              dy.descriptor, dy.data(), &given().beta,
                                              dx.descriptor, dx.data(), given().softmax.algorithm,
                                              given().softmax.mode);
          });
}

TANDEM_CASES(Smoke, Softmax, small);
TANDEM_CASES(Full, Softmax, large);

class SoftmaxCall : public DeviceTest {
protected:
    reference::Description row = reference::packed(miopenFloat, {1, 3, 1, 1});
    TestTensor x{handle, {row, {-HUGE_VAL, 5, 5}}};
};

TEST_P(SoftmaxCall, MasksMinusInfinityInPlace) {
    ASSERT_SUCCESS(
        miopenSoftmaxForward(handle, &one, x.descriptor, x.data(), &zero, x.descriptor, x.data()));
    EXPECT_EQ(x.values().values, (std::vector{0.0, 0.5, 0.5}));

    const TestTensor dy(handle, {row, {7, 1, 3}});
    ASSERT_SUCCESS(miopenSoftmaxBackward(handle, &one, x.descriptor, x.data(), dy.descriptor,
                                         dy.data(), &zero, dy.descriptor, dy.data()));
    EXPECT_EQ(dy.values().values, (std::vector{0.0, -0.5, 0.5}));
}

TEST_P(SoftmaxCall, BadArgumentsWriteNothing) {
    const auto refuses = [&](std::string_view cause, const reference::Description& output,
                             const float* alpha) {
        const TestTensor y(handle, output);
        EXPECT_TRUE(fails_with(miopenStatusBadParm, cause, [&] {
            return miopenSoftmaxForward(handle, alpha, x.descriptor, x.data(), &zero, y.descriptor,
                                        y.data());
        }));
        EXPECT_TRUE(y.is_unchanged());
    };
    refuses("alpha is null", row, nullptr);
    refuses("y has 1x4x1x1", reference::packed(miopenFloat, {1, 4, 1, 1}), &one);
    refuses("y is fp16", reference::packed(miopenHalf, row.lengths), &one);
}

TANDEM_SUITE(Smoke, SoftmaxCall);

TEST(SoftmaxDescriptor, ReadsBackWhatWasSet) {
    // Static, because the API has no call that frees it.
    static miopenSoftmaxDescriptor_t descriptor = nullptr;
    ASSERT_SUCCESS(miopenCreateSoftmaxDescriptor(&descriptor));
    ASSERT_SUCCESS(miopenSetSoftmaxDescriptor(descriptor, 2, 3, logarithm, instance));
    EXPECT_TRUE(fails_with(miopenStatusBadParm, "3 is not a softmax algorithm", [&] {
        return miopenSetSoftmaxDescriptor(descriptor, 1, 0,
                                          static_cast<miopenSoftmaxAlgorithm_t>(3), channel);
    }));
    std::tuple<float, float, miopenSoftmaxAlgorithm_t, miopenSoftmaxMode_t> fields;
    auto& [alpha, beta, algorithm, mode] = fields;
    ASSERT_SUCCESS(miopenGetSoftmaxDescriptor(descriptor, &alpha, &beta, &algorithm, &mode));
    EXPECT_EQ(fields, std::tuple(2.0F, 3.0F, logarithm, instance));
}

}  // namespace
}  // namespace tandem::test

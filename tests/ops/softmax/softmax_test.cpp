// Softmax: its results and its refusals.
#include "reference/softmax.hpp"

#include <cmath>

#include "tests/harness/hard_inputs.hpp"
#include "tests/ops/common/arrangement.hpp"
#include "tests/ops/common/other_processors.hpp"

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

const std::vector<SoftmaxCase> hard{
    {"long_rows", {2, 8000, 1, 1}, {accurate, channel}},
    {"many_rows", {61, 269, 1, 1}, {accurate, channel}},
    {"logarithm", {2, 300, 3, 1}, {logarithm, channel}, miopenBFloat16},
};

const std::vector<SoftmaxCase> hard_and_large{
    {"long_rows", {2, 200000, 1, 1}, {accurate, channel}},
    {"logarithm", {40, 1000, 1, 1}, {logarithm, channel}, miopenHalf},
    {"across_rows", {2, 300, 8, 8}, {accurate, channel}},
};

// Ragged sizes that take each path of a CPU's kernels.
const std::vector<SoftmaxCase> on_a_cpu{
    {"short_rows", {3301, 5, 1, 1}, {accurate, channel}},
    {"rows_of_several_strips", {17, 1003, 1, 1}, {logarithm, channel}},
    {"tiles_across", {2, 11, 37, 31}, {accurate, channel}},
    {"few_rows_across", {3, 1901, 3, 1}, {logarithm, channel}, miopenBFloat16},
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
        const TestTensor result(handle, old, given().placement, 1);
        for_each_solver([&] {
            result.reset();
            ASSERT_SUCCESS(call(result));
            EXPECT_TRUE(result.matches(expected));
        });
    }

    void check_forward(const reference::HostTensor& values) {
        const TestTensor x(handle, values, given().placement, 2);
        check(reference::softmax_forward(given().softmax, values), [&](const TestTensor& y) {
            return miopenSoftmaxForward_V2(handle, &given().alpha, x.descriptor, x.data(),
                                           &given().beta, y.descriptor, y.data(),
                                           given().softmax.algorithm, given().softmax.mode);
        });
    }

    void check_backward(const reference::HostTensor& gradient) {
        const TestTensor y(handle, reference::softmax_forward(given().softmax, input).tensor,
                           given().placement, 3);
        const TestTensor dy(handle, gradient, given().placement, 4);
        check(reference::softmax_backward(given().softmax, y.values(), gradient),
              [&](const TestTensor& dx) {
                  return miopenSoftmaxBackward_V2(handle, &given().alpha, y.descriptor, y.data(),
                                                  dy.descriptor, dy.data(), &given().beta,
                                                  dx.descriptor, dx.data(),
                                                  given().softmax.algorithm, given().softmax.mode);
              });
    }

    // So far from zero that a kernel which did not subtract the largest value would overflow.
    reference::HostTensor input =
        reference::random_reals(arranged(given().type, given().lengths, given().input), 1, 90, 98);
};

TEST_P(Softmax, Forward) {
    check_forward(input);
}

TEST_P(Softmax, Backward) {
    check_backward(reference::random_reals(input.description, 2));
}

TANDEM_CASES(Smoke, Softmax, small);
TANDEM_CASES(Full, Softmax, large);

class SoftmaxHardData : public Softmax {};

TEST_P(SoftmaxHardData, InBothDirections) {
    for_each_hard_input(input.description, Role::data, [&](const auto& x) { check_forward(x); });
    for_each_hard_input(input.description, Role::gradient,
                        [&](const auto& dy) { check_backward(dy); });
}

TANDEM_CASES(Smoke, SoftmaxHardData, hard);
TANDEM_CASES(Full, SoftmaxHardData, hard_and_large);
TANDEM_CASES(FullCpu, SoftmaxHardData, on_a_cpu);

class OtherProcessorsSoftmax : public Softmax {
protected:
    void check_with(int vector_width, int cores) {
        as_another_processor(handle, vector_width, cores, [&] {
            check_forward(input);
            check_backward(reference::random_reals(input.description, 2));
        });
    }
};

TEST_P(OtherProcessorsSoftmax, WithFourLanesAndManyCores) {
    check_with(4, 61);
}

TEST_P(OtherProcessorsSoftmax, WithSixteenLanesAndOneCore) {
    check_with(16, 1);
}

TANDEM_CASES(Smoke, OtherProcessorsSoftmax, on_a_cpu);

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
    miopenSoftmaxDescriptor_t descriptor = nullptr;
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
    ASSERT_SUCCESS(tandemDestroySoftmaxDescriptor(descriptor));
}

}  // namespace
}  // namespace tandem::test

// Local response normalisation: its results and its refusals.
#include "tests/harness/each_hardship.hpp"
#include "tests/harness/support.hpp"
#include "tests/ops/common/arrangement.hpp"

namespace tandem::test {
namespace {

using enum Arrangement;

struct LrnCase {
    std::string_view name;
    reference::Lengths lengths;
    reference::Lrn lrn;
    miopenDataType_t type = miopenFloat;
    Arrangement of_x = channels_first;
    Arrangement of_y = of_x;
};
using test::operator<<;  // NOLINT(misc-unused-using-decls): GoogleTest finds it by its argument.

const std::vector<LrnCase> cases{
    {"across", {2, 11, 3, 4}, {miopenLRNCrossChannel, 5, 2, 0.75, 1}},
    {"across_even", {2, 7, 1, 5}, {miopenLRNCrossChannel, 4, 3, 0.5, 2}, miopenHalf, channels_last},
    {"within", {1, 2, 6, 7}, {miopenLRNWithinChannel, 3, 2, 1.5, 0.5}, miopenBFloat16, gapped},
    {"within_even",
     {2, 3, 5, 4},
     {miopenLRNWithinChannel, 2, 1, 1, 1},
     miopenFloat,
     channels_last,
     gapped},
    {"oversized_window", {1, 2, 2, 3}, {miopenLRNWithinChannel, 9, 50, 0.75, 1}},
    {"volume", {1, 4, 2, 3, 2}, {miopenLRNCrossChannel, 3, 4, 0.75, 1e-7}, miopenHalf},
    {"long_window", {1, 1, 9, 8}, {miopenLRNWithinChannel, 11, 1000, 0.75, 1}},
};

class Lrn : public CaseTest<LrnCase> {
protected:
    void check(const reference::HostTensor& input, const reference::HostTensor& gradient) {
        const TestTensor x(handle, input, Placement::aligned, 1);
        const reference::Responses expected = reference::lrn_forward(given().lrn, input);
        for (const bool keeps_scales : {false, true}) {
            for_each_solver([&] {
                y.reset();
                scales.reset();
                ASSERT_SUCCESS(miopenLRNForward(handle, descriptor, nullptr, x.descriptor, x.data(),
                                                nullptr, y.descriptor, y.data(), keeps_scales,
                                                scales.data()));
                EXPECT_TRUE(y.matches(expected.y));
                EXPECT_TRUE(keeps_scales || scales.is_unchanged());
            });
        }

        const reference::Expected by_x = reference::lrn_backward(given().lrn, input, gradient);
        const TestTensor dy(handle, gradient, Placement::aligned, 2);
        const TestTensor dx(handle, like_y, Placement::aligned, 3);
        for (const TestTensor* output : {&dx, &x}) {
            ASSERT_SUCCESS(miopenLRNBackward(handle, descriptor, nullptr, y.descriptor, y.data(),
                                             dy.descriptor, dy.data(), x.descriptor, x.data(),
                                             nullptr, output->descriptor, output->data(),
                                             scales.data()));
            EXPECT_TRUE(output->matches(by_x)) << (output == &x ? "in place" : "");
        }
    }

    reference::Description like_x = arranged(given().type, given().lengths, given().of_x);
    reference::Description like_y = arranged(given().type, given().lengths, given().of_y);
    support::LrnDescriptor descriptor{given().lrn};
    TestTensor y{handle, like_y, Placement::aligned, 4};
    TestTensor scales{handle, like_y};
};

TEST_P(Lrn, BothDirectionsMatchTheReference) {
    std::size_t bytes = 0;
    ASSERT_SUCCESS(miopenLRNGetWorkSpaceSize(y.descriptor, &bytes));
    EXPECT_EQ(bytes, y.size() * (given().type == miopenFloat ? 1 : 2));
    const reference::HostTensor input = reference::random_reals(like_x, 1);
    check(input, reference::random_reals(like_x, 2));
    EXPECT_TRUE(scales.matches(reference::lrn_forward(given().lrn, input).scales));
}

TEST_P(Lrn, HardData) {
    for_each_hardship([&](const HardValues& hard) {
        check(hard(like_x), reference::random_reals(like_x, 2));
        check(reference::random_reals(like_x, 1), hard(like_x));
    });
}

TEST_P(Lrn, ScalesPastTheRangeOfFp16) {
    for (const double largest : {1000, 65000}) {
        check(reference::random_reals(like_x, 1, -largest, largest),
              reference::random_reals(like_x, 2, -1000, 1000));
    }
}

TANDEM_CASES(Smoke, Lrn, cases);

class LrnCall : public DeviceTest {};

TEST_P(LrnCall, AGradientSurvivesWhatFp16CannotSave) {
    const reference::Description single = reference::packed(miopenHalf, {1, 1, 1, 1});
    const auto gradient = [&](double input, double beta) {
        const support::LrnDescriptor descriptor({miopenLRNCrossChannel, 1, 1, beta, 1});
        const TestTensor x(handle, {single, {input}});
        const TestTensor dy(handle, {single, {1000}});
        const TestTensor y(handle, single);
        const TestTensor dx(handle, single);
        const GuardedBuffer scales(handle, sizeof(float));
        support::check(miopenLRNForward(handle, descriptor, nullptr, x.descriptor, x.data(),
                                        nullptr, y.descriptor, y.data(), true, scales.data()));
        support::check(miopenLRNBackward(handle, descriptor, nullptr, y.descriptor, y.data(),
                                         dy.descriptor, dy.data(), x.descriptor, x.data(), nullptr,
                                         dx.descriptor, dx.data(), scales.data()));
        return dx.values().values[0];
    };
    // First s overflows, and then y is subnormal.
    EXPECT_NEAR(gradient(260, 0.75), -0.11926, 1e-4);
    EXPECT_NEAR(gradient(80, 2), -7.3204e-5, 1e-7);
}

TEST_P(LrnCall, BadArgumentsWriteNothing) {
    const TestTensor x(handle, reference::packed(miopenFloat, {1, 2, 3, 4}));
    const TestTensor y(handle, x.description);
    const auto forward = [&](const reference::Lrn& lrn, void* output, bool keeps_scales) {
        return [&, lrn, output, keeps_scales] {
            return miopenLRNForward(handle, support::LrnDescriptor(lrn), nullptr, x.descriptor,
                                    x.data(), nullptr, y.descriptor, output, keeps_scales, nullptr);
        };
    };
    EXPECT_TRUE(
        fails_with(miopenStatusUnknownError, "lrnK is 0", forward({.offset = 0}, y.data(), false)));
    EXPECT_TRUE(fails_with(miopenStatusBadParm, "workSpace is null", forward({}, y.data(), true)));
    EXPECT_TRUE(fails_with(miopenStatusBadParm, "y overlaps x", forward({}, x.data(), false)));
    EXPECT_TRUE(y.is_unchanged());
}

TANDEM_SUITE(Smoke, LrnCall);

class LongLrn : public DeviceTest {};

/// Each element has a sum of its own, so the work is the square of this window's length.
TEST_P(LongLrn, AWindowOverAllChannelsDoesNotDrift) {
    constexpr int channels = 20'000;
    constexpr int window = 2 * channels;
    const support::LrnDescriptor descriptor({miopenLRNCrossChannel, window, 200, 1, 1});
    const TestTensor x(handle,
                       reference::filled(reference::packed(miopenFloat, {1, channels}), 0.3));
    const TestTensor y(handle, x.description);
    const TestTensor scales(handle, x.description);
    const TestTensor dx(handle, x.description);
    ASSERT_SUCCESS(miopenLRNForward(handle, descriptor, nullptr, x.descriptor, x.data(), nullptr,
                                    y.descriptor, y.data(), true, scales.data()));
    ASSERT_SUCCESS(miopenLRNBackward(handle, descriptor, nullptr, y.descriptor, y.data(),
                                     x.descriptor, x.data(), x.descriptor, x.data(), nullptr,
                                     dx.descriptor, dx.data(), scales.data()));
    // s = 1 + 100 * 0.3^2 = 10, and with dy = x, dx = y * (1 - 2 * 9 / s).
    EXPECT_NEAR(y.values().values.back() / 0.03, 1, 1e-5);
    EXPECT_NEAR(dx.values().values.back() / -0.024, 1, 1e-5);
}

TANDEM_SUITE(Full, LongLrn);

TEST(LrnDescriptor, ReadsBackWhatWasSet) {
    const support::LrnDescriptor descriptor({miopenLRNCrossChannel, 3, 4, 5, 6});
    EXPECT_TRUE(fails_with(miopenStatusBadParm, "lrnN is 0", [&] {
        return miopenSetLRNDescriptor(descriptor, miopenLRNWithinChannel, 0, 1, 1, 1);
    }));
    std::tuple<miopenLRNMode_t, unsigned, double, double, double> fields;
    auto& [mode, window, alpha, beta, offset] = fields;
    ASSERT_SUCCESS(miopenGetLRNDescriptor(descriptor, &mode, &window, &alpha, &beta, &offset));
    EXPECT_EQ(fields, std::tuple(miopenLRNCrossChannel, 3U, 4.0, 5.0, 6.0));
}

}  // namespace
}  // namespace tandem::test

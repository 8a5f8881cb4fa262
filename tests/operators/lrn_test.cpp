// Local response normalisation: its results and its refusals.
#include "support/operators.hpp"
#include "tests/operators/arrangement.hpp"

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
};

class Lrn : public CaseTest<LrnCase> {};

TEST_P(Lrn, BothDirectionsMatchTheReference) {
    const reference::Description like_x = arranged(given().type, given().lengths, given().of_x);
    const reference::Description like_y = arranged(given().type, given().lengths, given().of_y);
    const support::LrnDescriptor descriptor(given().lrn);
    const TestTensor x(handle, reference::random_reals(like_x, 1));
    const TestTensor y(handle, like_y);
    const TestTensor scales(handle, like_y);
    std::size_t bytes = 0;
    ASSERT_SUCCESS(miopenLRNGetWorkSpaceSize(y.descriptor, &bytes));
    EXPECT_EQ(bytes, y.size() * (given().type == miopenFloat ? 1 : 2));

    const reference::Responses expected = reference::lrn_forward(given().lrn, x.values());
    for (const bool keeps_scales : {false, true}) {
        for_each_solver([&] {
            y.reset();
            ASSERT_SUCCESS(miopenLRNForward(handle, descriptor, nullptr, x.descriptor, x.data(),
                                            nullptr, y.descriptor, y.data(), keeps_scales,
                                            scales.data()));
            EXPECT_TRUE(y.matches(expected.y));
            EXPECT_TRUE(keeps_scales ? scales.matches(expected.scales) : scales.is_unchanged());
        });
    }

    const TestTensor dy(handle, reference::random_reals(like_x, 2));
    const TestTensor dx(handle, like_y);
    ASSERT_SUCCESS(miopenLRNBackward(handle, descriptor, nullptr, y.descriptor, y.data(),
                                     dy.descriptor, dy.data(), x.descriptor, x.data(), nullptr,
                                     dx.descriptor, dx.data(), scales.data()));
    EXPECT_TRUE(dx.matches(reference::lrn_backward(given().lrn, x.values(), y.values(),
                                                   scales.values(), dy.values())));
}

TANDEM_CASES(Smoke, Lrn, cases);

class LrnCall : public DeviceTest {};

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
    EXPECT_TRUE(fails_with(miopenStatusBadParm, "y is x", forward({}, x.data(), false)));
    EXPECT_TRUE(y.is_unchanged());
}

TANDEM_SUITE(Smoke, LrnCall);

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

// What the headers promise at the edges of pooling and the norms.
#include "tests/harness/support.hpp"
#include "tests/ops/common/arrangement.hpp"

namespace tandem::test {
namespace {

class Edges : public DeviceTest {};

TEST_P(Edges, TheMaximumOfPaddingIsMinusInfinity) {
    const support::PoolingDescriptor pooling({miopenPoolingMax, {1, 1}, {0, 1}, {1, 1}});
    const TestTensor x(handle, {reference::packed(miopenFloat, {1, 1, 1, 1}), {5}});
    const TestTensor y(handle, reference::packed(miopenFloat, {1, 1, 1, 3}));
    ASSERT_SUCCESS(miopenPoolingForward(handle, pooling, &one, x.descriptor, x.data(), &zero,
                                        y.descriptor, y.data(), false, nullptr, 0));
    EXPECT_EQ(y.values().values, (std::vector{-HUGE_VAL, 5.0, -HUGE_VAL}));
}

TEST_P(Edges, AGroupNormHasUpToSevenAxes) {
    const auto normalize = [&](std::size_t rank) {
        const TestTensor x(
            handle,
            reference::filled(reference::packed(miopenFloat, reference::Lengths(rank, 2)), 1));
        const miopenStatus_t status = miopenGroupNormForward(
            handle, MIOPEN_ELEMENTWISE_AFFINE, x.descriptor, x.data(), nullptr, nullptr, nullptr,
            nullptr, 2, 1e-5F, x.descriptor, x.data(), nullptr, nullptr, nullptr, nullptr);
        EXPECT_EQ(x.values().values.back(), status == miopenStatusSuccess ? 0 : 1);
        return status;
    };
    ASSERT_SUCCESS(normalize(7));
    EXPECT_TRUE(fails_with(miopenStatusBadParm, "takes at most 7", [&] { return normalize(8); }));
}

TANDEM_SUITE(Smoke, Edges);

}  // namespace
}  // namespace tandem::test

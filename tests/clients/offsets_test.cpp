// Offsets in descriptors. Each operator's own tests place their tensors at offsets too.
#include "tests/ops/convolution/trial.hpp"
#include "tests/tuning/spy.hpp"

namespace tandem::test {
namespace {

using reference::packed;
using support::check;

std::size_t offset_of(miopenTensorDescriptor_t descriptor) {
    std::size_t elements = SIZE_MAX;
    check(tandemGetTensorOffset(descriptor, &elements));
    return elements;
}

TEST(TensorOffset, LastsUntilTheDescriptorIsSetAgain) {
    const support::TensorDescriptor x(packed(miopenHalf, {1, 2, 3, 4}));
    EXPECT_EQ(offset_of(x), 0U);
    ASSERT_SUCCESS(tandemSetTensorOffset(x, 5));
    EXPECT_TRUE(fails_with(miopenStatusBadParm, "beyond any buffer",
                           [&] { return tandemSetTensorOffset(x, SIZE_MAX); }));
    EXPECT_EQ(offset_of(x), 5U);
    std::size_t bytes = 0;
    ASSERT_SUCCESS(miopenGetTensorNumBytes(x, &bytes));
    EXPECT_EQ(bytes, 2U * (5 + 24));

    const support::TensorDescriptor derived;
    EXPECT_TRUE(fails_with(miopenStatusBadParm, "has not been set",
                           [&] { return tandemSetTensorOffset(derived, 1); }));
    ASSERT_SUCCESS(miopenDeriveBNTensorDescriptor(derived, x, miopenBNSpatial));
    EXPECT_EQ(offset_of(derived), 0U);
    ASSERT_SUCCESS(miopenSet4dTensorDescriptor(x, miopenHalf, 1, 2, 3, 4));
    EXPECT_EQ(offset_of(x), 0U);
}

class Offsets : public DeviceTest {
protected:
    static support::TensorDescriptor four_at(std::size_t offset) {
        support::TensorDescriptor descriptor(packed(miopenFloat, {4}));
        check(tandemSetTensorOffset(descriptor, offset));
        return descriptor;
    }

    miopenStatus_t copy(std::size_t from, std::size_t to) {
        return miopenTransformTensor(handle, &one, four_at(from), row.data(), &zero, four_at(to),
                                     row.data());
    }

    TestTensor row{handle, {packed(miopenFloat, {10}), {0, 1, 2, 3, 4, 5, 6, 7, 8, 9}}};
};

TEST_P(Offsets, CountInTheRulesForBuffers) {
    EXPECT_TRUE(
        fails_with(miopenStatusBadParm, "y overlaps x in part", [&] { return copy(2, 5); }));
    EXPECT_TRUE(
        fails_with(miopenStatusBadParm, "y needs 400016 bytes", [&] { return copy(0, 100'000); }));
    ASSERT_SUCCESS(copy(3, 3));
    EXPECT_TRUE(row.is_unchanged());
    ASSERT_SUCCESS(copy(1, 5));
    EXPECT_EQ(row.values().values, (std::vector<double>{0, 1, 2, 3, 4, 1, 2, 3, 4, 9}));
}

TEST_P(Offsets, AddToThoseOfTheAtFunctions) {
    ASSERT_SUCCESS(tandemSetTensorAt(handle, four_at(2), row.data(), &zero, 3));
    EXPECT_EQ(row.values().values, (std::vector<double>{0, 1, 2, 3, 4, 0, 0, 0, 0, 9}));
}

TEST_P(Offsets, ThatMoveNeedNoNewPlan) {
    Spy spy(handle);
    ASSERT_SUCCESS(copy(0, 4));
    const int kernels = spy.prepare.successes;
    ASSERT_SUCCESS(copy(5, 1));
    EXPECT_EQ(spy.prepare.successes, kernels);
    EXPECT_EQ(row.values().values, (std::vector<double>{0, 1, 2, 3, 8, 1, 2, 3, 8, 9}));
}

TEST_P(Offsets, HoldInEveryWayToAConvolution) {
    ConvolutionCase given = ordinary;
    given.has_offsets = true;
    for (const Direction direction : all_directions) {
        const Trial trial(handle, given, direction);
        const ConvolutionCalls calls = trial.calls();
        ASSERT_FALSE(calls.found(1).empty());
        trial.run();
        EXPECT_TRUE(trial.is_right());
        const miopenConvSolution_t first = calls.solutions().at(0);
        ASSERT_SUCCESS(
            calls.immediate(first.solution_id, GuardedBuffer(handle, first.workspace_size)));
        EXPECT_TRUE(trial.is_right());
    }

    given.fusion = {.bias = true, .residual = true, .activation = relu};
    const Trial fused(handle, given);
    fused.run();
    EXPECT_TRUE(fused.is_right());
    const auto& [x, w, y, bias, z] = std::tie(fused[Trial::x], fused[Trial::w], fused[Trial::y],
                                              fused[Trial::bias], fused[Trial::residual]);
    ASSERT_SUCCESS(miopenConvolutionBiasActivationForward(
        handle, &one, x.descriptor, x.data(), w.descriptor, w.data(), fused.descriptor(),
        miopenConvolutionFwdAlgoDirect, nullptr, 0, &one, z.descriptor, z.data(), bias.descriptor,
        bias.data(), support::ActivationDescriptor(relu), y.descriptor, y.data()));
    EXPECT_TRUE(fused.is_right());
}

TANDEM_SUITE(Smoke, Offsets);

}  // namespace
}  // namespace tandem::test

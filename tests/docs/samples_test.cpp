// The samples of the README and the manual as they are printed, each among the variables that it
// takes for granted.
#include <algorithm>

#include <gtest/gtest.h>
#include <tandem/tandem.hpp>

namespace {

// NOLINTBEGIN(readability-duplicate-include): a sample may show its own.

TEST(Samples, TheReadmesConvolutionRuns) {
#include "README-1.inc"
    EXPECT_EQ(y.lengths(), (std::vector{1, 16, 8, 8}));
    EXPECT_EQ(values[0], 13);
    EXPECT_EQ(values[9], 28);
}

// NOLINTEND(readability-duplicate-include)

TEST(Samples, TheCppLayerConvolves) {
#include "linking-1.inc"
    EXPECT_EQ(values[0], 0);
    EXPECT_EQ(values[1], 3);
    EXPECT_EQ(values[9], 12);
}

TEST(Samples, HeadsAreViewsOfOneProduct) {
#include "linking-2.inc"
    EXPECT_EQ(qk.read<float>(), std::vector(qk.size(), 8.5F));
    for (const float score : scores.read<float>()) EXPECT_NEAR(score, 0.2, 1e-6);
}

TEST(Samples, AViewIsSetAtAnOffset) {
    const tandem::Handle handle;
    const tandem::Tensor whole(handle, miopenFloat, {32 * 256});
    whole.write(std::vector(whole.size(), 0.0F));
    void* buffer = whole.data();
    const tandem::Owned<miopenTensorDescriptor, miopenDestroyTensorDescriptor> view(
        miopenCreateTensorDescriptor);
#include "batch-norm-1.inc"
    const std::vector<float> values = whole.read<float>();
    EXPECT_EQ(std::ranges::count(values, value), 32 * 8 * 10);
    EXPECT_EQ(std::ranges::find(values, value) - values.begin(), 7);
}

/// Two pixels, 1 and 4, are doubled, and 3 is taken from each.
class FusionSamples : public testing::Test {
protected:
    FusionSamples() {
        xDesc.write(std::vector{1.0F, 4.0F});
        wDesc.write(std::vector{2.0F});
        biasDesc.write(std::vector{-3.0F});
    }

    tandem::Handle handle;
    tandem::Convolution convDesc{{}};
    tandem::Tensor xDesc{handle, miopenFloat, {1, 1, 1, 2}};
    tandem::Tensor wDesc{handle, miopenFloat, {1, 1, 1, 1}};
    tandem::Tensor biasDesc{handle, miopenFloat, {1, 1, 1, 1}};
    tandem::Tensor yDesc{handle, miopenFloat, {1, 1, 1, 2}};
    void* x = xDesc.data();
    void* w = wDesc.data();
    void* b = biasDesc.data();
    void* y = yDesc.data();
};

TEST_F(FusionSamples, APlanRuns) {
    miopenFusionPlanDescriptor_t plan = nullptr;
    miopenFusionOpDescriptor_t conv = nullptr;
    miopenFusionOpDescriptor_t bias = nullptr;
    miopenFusionOpDescriptor_t relu = nullptr;
    miopenOperatorArgs_t args = nullptr;
#include "fusion-1.inc"
    EXPECT_EQ(yDesc.read<float>(), (std::vector{0.0F, 5.0F}));
    miopenDestroyOperatorArgs(args);
    miopenDestroyFusionPlan(plan);
}

TEST_F(FusionSamples, AFusedProblemRuns) {
    const tandem::Activation reluDesc(miopenActivationRELU);
    miopenProblem_t problem = nullptr;
    miopenProblem_t bias = nullptr;
    miopenProblem_t relu = nullptr;
    miopenSolution_t solution = nullptr;
    std::size_t count = 0;
    void* workspace = nullptr;
    const std::size_t workspaceBytes = 0;
#include "fusion-2.inc"
    EXPECT_EQ(yDesc.read<float>(), (std::vector{0.0F, 5.0F}));
    miopenDestroySolution(solution);
    for (miopenProblem_t each : {problem, bias, relu}) miopenDestroyProblem(each);
}

}  // namespace

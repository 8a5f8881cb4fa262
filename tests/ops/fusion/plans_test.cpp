// Fusion plans that start with a convolution, and the call that needs no plan.
#include "tests/ops/convolution/trial.hpp"

namespace tandem::test {
namespace {

using support::check;
using support::FusionPlan;

miopenFusionOpDescriptor_t operator_at(miopenFusionPlanDescriptor_t plan, int position) {
    miopenFusionOpDescriptor_t found = nullptr;
    check(miopenFusionPlanGetOp(plan, position, &found));
    return found;
}

testing::AssertionResult refused(std::string_view cause,
                                 const std::function<miopenStatus_t()>& call) {
    return fails_with(miopenStatusBadParm, cause, call);
}

class Plans : public DeviceTest {
protected:
    miopenStatus_t execute() { return fused.execute(handle, trial[Trial::x], trial.output()); }

    Trial trial{handle, ordinary_with(bias_relu)};
    PlanWithArguments fused = trial.plan();
};

TEST_P(Plans, TakeEverySubsetOfTheStages) {
    for (int subset = 1; subset < 16; ++subset) {
        Fusion fusion{.bias = (subset & 1) != 0, .residual = (subset & 2) != 0};
        if ((subset & 4) != 0) fusion.batch_norm = miopenBNSpatial;
        if ((subset & 8) != 0) fusion.activation = relu;
        const Trial some(handle, ordinary_with(fusion));
        some.run();
        EXPECT_TRUE(some.is_right()) << "with the stages " << subset;
    }
}

TEST_P(Plans, TakeEveryActivation) {
    // Only the general kernel takes vectorised tensors, and one program of it serves every mode.
    ConvolutionCase given{.x = {2, 8, 5, 4}, .w = {4, 8, 3, 3}, .layouts = {miopenTensorNCHWc4}};
    for (const miopenActivationMode_t mode : reference::activation_modes) {
        given.fusion.activation = {mode, 0.25, 0.75, 0.5};
        const Trial some(handle, given, Direction::forward, Data::reals);
        some.run();
        EXPECT_TRUE(some.is_right()) << "with the mode " << mode;
    }
}

TEST_P(Plans, ArgumentsChangeWithoutCompilingAgain) {
    ASSERT_SUCCESS(miopenCompileFusionPlan(handle, fused.plan));
    ASSERT_SUCCESS(execute());
    EXPECT_TRUE(trial.is_right());

    const float factor = -2;
    const HostTensor other_values = reference::filled(trial[Trial::bias].description, 3);
    const TestTensor other_bias(handle, other_values);
    check(miopenSetOpArgsConvForward(fused.args, operator_at(fused.plan, 0), &factor, nullptr,
                                     trial[Trial::w].data()));
    check(miopenSetOpArgsBiasForward(fused.args, operator_at(fused.plan, 1), nullptr, nullptr,
                                     other_bias.data()));
    ASSERT_SUCCESS(execute());
    reference::Expected expected = trial.sums();
    reference::scale(expected, factor);
    reference::add(expected, other_values);
    reference::activate(expected, relu);
    EXPECT_TRUE(trial.output().matches(expected));
}

TEST_P(Plans, AnswerQueriesBeforeCompiling) {
    std::array<miopenConvFwdAlgorithm_t, 3> algorithms{};
    int count = 0;
    ASSERT_SUCCESS(miopenFusionPlanConvolutionGetAlgo(fused.plan, 3, &count, algorithms.data()));
    EXPECT_EQ(count, 2);
    EXPECT_EQ(algorithms[0], miopenConvolutionFwdAlgoDirect);
    EXPECT_EQ(algorithms[1], miopenConvolutionFwdAlgoWinograd);
    ASSERT_SUCCESS(miopenFusionPlanConvolutionSetAlgo(fused.plan, miopenConvolutionFwdAlgoFFT));

    std::size_t bytes = 0;
    ASSERT_SUCCESS(miopenFusionPlanGetWorkSpaceSize(handle, fused.plan, &bytes, algorithms[0]));
    const GuardedBuffer workspace(handle, bytes);
    ASSERT_SUCCESS(miopenCompileFusionPlan(handle, fused.plan));
    ASSERT_SUCCESS(miopenExecuteFusionPlan_v2(
        handle, fused.plan, trial[Trial::x].descriptor, trial[Trial::x].data(),
        trial.output().descriptor, trial.output().data(), fused.args, workspace.data(), bytes));
    EXPECT_TRUE(trial.is_right());
}

TEST_P(Plans, AChainThatDoesNotFuseFailsOnlyWhenCompiled) {
    const auto compile = [&](miopenFusionPlanDescriptor_t plan) {
        return [this, plan] { return miopenCompileFusionPlan(handle, plan); };
    };
    const FusionPlan empty(trial[Trial::x].descriptor);
    EXPECT_TRUE(fails_with(miopenStatusUnsupportedOp, "no operators", compile(empty)));

    ASSERT_SUCCESS(compile(fused.plan)());
    miopenFusionOpDescriptor_t late = nullptr;
    ASSERT_SUCCESS(miopenCreateOpBiasForward(fused.plan, &late, trial[Trial::bias].descriptor));
    EXPECT_TRUE(fails_with(miopenStatusUnsupportedOp, "operator 3", compile(fused.plan)));
    EXPECT_TRUE(refused("not been compiled", [&] { return execute(); }));
    EXPECT_TRUE(trial.output().is_unchanged());
}

TEST_P(Plans, ABadOperatorIsNamedAndNotAdded) {
    const FusionPlan plan(trial[Trial::y].descriptor);
    const support::TensorDescriptor unset;
    miopenFusionOpDescriptor_t added = nullptr;
    miopenFusionPlanDescriptor_t created = nullptr;
    const auto add_convolution = [&](miopenConvolutionDescriptor_t geometry,
                                     miopenTensorDescriptor_t w) {
        return [&, geometry, w] { return miopenCreateOpConvForward(plan, &added, geometry, w); };
    };
    const auto add_bias = [&](miopenFusionOpDescriptor_t* target, Trial::Index index) {
        return [&, target, index] {
            return miopenCreateOpBiasForward(plan, target, trial[index].descriptor);
        };
    };
    EXPECT_TRUE(refused("inputDesc is null", [&] {
        return miopenCreateFusionPlan(&created, miopenVerticalFusion, nullptr);
    }));
    EXPECT_TRUE(
        refused("has 7 channels", add_convolution(trial.descriptor(), trial[Trial::w].descriptor)));
    EXPECT_TRUE(refused("convDesc is null", add_convolution(nullptr, trial[Trial::w].descriptor)));
    EXPECT_TRUE(refused("wDesc has not been set", add_convolution(trial.descriptor(), unset)));
    EXPECT_TRUE(refused("does not fit", add_bias(&added, Trial::x)));
    EXPECT_TRUE(refused("operator is null", add_bias(nullptr, Trial::bias)));
    EXPECT_TRUE(refused("not an activation mode", [&] {
        return miopenCreateOpActivationForward(plan, &added,
                                               static_cast<miopenActivationMode_t>(15));
    }));
    EXPECT_TRUE(refused("has 0 operator", [&] { return miopenFusionPlanGetOp(plan, 0, &added); }));
    EXPECT_EQ(added, nullptr);
    EXPECT_EQ(created, nullptr);
}

TEST_P(Plans, ABadRunIsNamedAndWritesNothing) {
    const TestTensor& x = trial[Trial::x];
    const TestTensor& y = trial.output();
    const auto run = [&](miopenHandle_t on, TensorArgument input, TensorArgument output) {
        return [=, this] { return fused.execute(on, input, output); };
    };
    EXPECT_TRUE(refused("not been compiled", run(handle, x, y)));
    EXPECT_TRUE(
        refused("handle is null", [&] { return miopenCompileFusionPlan(nullptr, fused.plan); }));
    EXPECT_TRUE(
        refused("fusePlanDesc is null", [&] { return miopenCompileFusionPlan(handle, nullptr); }));
    ASSERT_SUCCESS(miopenCompileFusionPlan(handle, fused.plan));

    const support::TensorDescriptor channels_last(
        reference::packed(miopenFloat, y.description.lengths, miopenTensorNHWC));
    EXPECT_TRUE(refused("handle is null", run(nullptr, x, y)));
    EXPECT_TRUE(refused("inputDesc (fp32 2x7x9x7", run(handle, y, y)));
    EXPECT_TRUE(refused("outputDesc (", run(handle, x, {channels_last, y.data()})));
    EXPECT_TRUE(refused("outputDesc is null", run(handle, x, {nullptr, y.data()})));
    EXPECT_TRUE(refused("the input is null", run(handle, {x.descriptor, nullptr}, y)));
    EXPECT_TRUE(refused("the output is null", run(handle, x, {y.descriptor, nullptr})));

    const auto set_bias = [&](int position) {
        return miopenSetOpArgsBiasForward(fused.args, operator_at(fused.plan, position), nullptr,
                                          nullptr, nullptr);
    };
    EXPECT_TRUE(fails_with(miopenStatusUnknownError, "another kind", [&] { return set_bias(2); }));
    check(set_bias(1));
    EXPECT_TRUE(refused("a bias is null", run(handle, x, y)));
    fused.args = {};
    EXPECT_TRUE(refused("operator 0 have not been set", run(handle, x, y)));
    EXPECT_TRUE(y.is_unchanged());
}

TANDEM_SUITE(Smoke, Plans);

class ConvolutionBiasActivation : public DeviceTest {
protected:
    miopenStatus_t call(const void* alpha1, const void* alpha2, TensorArgument z,
                        TensorArgument bias) {
        const ConvolutionCalls with = trial.calls();
        return miopenConvolutionBiasActivationForward(
            handle, alpha1, with.x.shape, with.x.data, with.w.shape, with.w.data, with.descriptor,
            miopenConvolutionFwdAlgoImplicitGEMM, nullptr, 0, alpha2, z.shape, z.data, bias.shape,
            bias.data, activation, with.y.shape, with.y.data);
    }

    void expect_output(double alpha1, double alpha2, bool has_bias = true) {
        reference::Expected expected = trial.sums();
        reference::scale(expected, alpha1);
        reference::add(expected, trial.on_host(Trial::residual), alpha2);
        if (has_bias) reference::add(expected, trial.on_host(Trial::bias));
        reference::activate(expected, relu);
        EXPECT_TRUE(trial.output().matches(expected));
        trial.output().reset();
    }

    Trial trial{handle, ordinary_with(residual_relu)};
    support::ActivationDescriptor activation{relu};
};

TEST_P(ConvolutionBiasActivation, ScalesTheSumAndTheResidual) {
    const float alpha1 = 0.5;
    const float alpha2 = -2;
    for_each_solver([&] {
        ASSERT_SUCCESS(call(&alpha1, &alpha2, trial[Trial::residual], trial[Trial::bias]));
        expect_output(alpha1, alpha2);
    });
    ASSERT_SUCCESS(call(nullptr, nullptr, trial[Trial::residual], trial[Trial::bias]));
    expect_output(1, 1);
}

TEST_P(ConvolutionBiasActivation, TheResidualMayBeTheOutput) {
    ASSERT_SUCCESS(call(&one, &zero, trial.output(), trial[Trial::bias]));
    expect_output(1, 0);
    for_each_solver([&] {
        check(tandemCopy(handle, trial.output().data(), trial[Trial::residual].data(),
                         trial.output().size()));
        ASSERT_SUCCESS(call(&one, &one, trial.output(), trial[Trial::bias]));
        expect_output(1, 1);
    });
}

TEST_P(ConvolutionBiasActivation, ANullBiasIsLeftOut) {
    const TestTensor& z = trial[Trial::residual];
    ASSERT_SUCCESS(call(&one, &one, z, {trial[Trial::bias].descriptor, nullptr}));
    expect_output(1, 1, false);
    ASSERT_SUCCESS(call(&one, &zero, z, {nullptr, nullptr}));
    expect_output(1, 0, false);
}

TEST_P(ConvolutionBiasActivation, ABadArgumentIsNamedAndNothingIsWritten) {
    const TestTensor& z = trial[Trial::residual];
    const TestTensor& bias = trial[Trial::bias];
    const auto with = [&](TensorArgument residual, TensorArgument addend) {
        return [=, this] { return call(&one, &one, residual, addend); };
    };
    EXPECT_TRUE(refused("zDesc is null", with({nullptr, z.data()}, bias)));
    EXPECT_TRUE(refused("zDesc must equal yDesc", with(bias, bias)));
    EXPECT_TRUE(refused("z is null", with({z.descriptor, nullptr}, bias)));
    EXPECT_TRUE(refused("biasDesc is null", with(z, {nullptr, bias.data()})));
    EXPECT_TRUE(refused("does not fit", with(z, trial[Trial::x])));
    EXPECT_TRUE(trial.output().is_unchanged());
}

TANDEM_SUITE(Smoke, ConvolutionBiasActivation);

}  // namespace
}  // namespace tandem::test

// Chains that start with a batch norm, as fusion plans and as Find 2.0 problems. The direct call is
// checked against the reference first, and a chain must then leave the same bytes in every buffer.
#include "tests/harness/imposition.hpp"
#include "tests/ops/batch_norm/batch_norm_cases.hpp"
#include "tests/ops/convolution/solutions.hpp"

namespace tandem::test {
namespace {

using batch_norm::Function;
using support::check;
using NormTrial = batch_norm::Trial;

std::vector<batch_norm::Case> chains() {
    constexpr reference::Activation clipped{miopenActivationCLIPPEDRELU, 0.75};
    std::vector<batch_norm::Case> list;
    for (const Function function : {Function::inference_activation, Function::training_activation,
                                    Function::backward_activation}) {
        const batch_norm::Case base{
            .function = function, .lengths = {3, 5, 7, 3}, .activation = clipped};
        list.push_back(base);
        batch_norm::Case& other = list.emplace_back(base);
        other.mode = miopenBNPerActivation;
        other.has_running = false;
        other.has_statistics = other.is_inference();
    }
    return list;
}

const TestTensor& input_of(const NormTrial& trial) {
    return trial.given.is_backward() ? trial.dy : trial.x;
}

PlanWithArguments plan_of(const NormTrial& trial) {
    const driver::BatchNormCall& call = trial.call;
    const auto [mode, alpha, beta, gamma] = trial.given.activation;
    support::FusionPlan plan(input_of(trial).descriptor);
    support::OperatorArgs args;
    miopenFusionOpDescriptor_t stage = nullptr;
    if (trial.given.is_backward()) {
        check(miopenCreateOpBatchNormBackward(plan, &stage, call.mode));
        check(miopenSetOpArgsBatchNormBackward(
            args, stage, nullptr, nullptr, call.x.data, call.scale.data, call.bias.data,
            call.scale_gradient, call.bias_gradient, call.mean.data, call.variance.data));
        check(miopenCreateOpActivationBackward(plan, &stage, mode));
        check(miopenSetOpArgsActivBackward(args, stage, nullptr, nullptr, nullptr, nullptr, alpha,
                                           beta, gamma));
        return {std::move(plan), std::move(args)};
    }
    if (trial.given.is_inference()) {
        check(miopenCreateOpBatchNormInference(plan, &stage, call.mode, call.scale.descriptor));
        check(miopenSetOpArgsBatchNormInference(args, stage, nullptr, nullptr, call.scale.data,
                                                call.bias.data, call.mean.data, call.variance.data,
                                                call.epsilon));
    } else {
        check(miopenCreateOpBatchNormForward(plan, &stage, call.mode, trial.given.has_running));
        check(miopenSetOpArgsBatchNormForward(args, stage, nullptr, nullptr, call.scale.data,
                                              call.bias.data, call.mean.data, call.variance.data,
                                              call.running_mean, call.running_variance,
                                              call.average_factor, call.epsilon));
    }
    check(miopenCreateOpActivationForward(plan, &stage, mode));
    check(miopenSetOpArgsActivForward(args, stage, nullptr, nullptr, alpha, beta, gamma));
    return {std::move(plan), std::move(args)};
}

FindProblem problem_of(const NormTrial& trial) {
    const bool is_backward = trial.given.is_backward();
    const auto direction =
        is_backward ? miopenProblemDirectionBackward : miopenProblemDirectionForward;
    FindProblem problem(miopenCreateBatchnormProblem, trial.given.mode, trial.given.has_running,
                        trial.given.is_inference() ? miopenProblemDirectionInference : direction);
    check(miopenSetProblemTensorDescriptor(
        problem, is_backward ? miopenTensorBatchnormDY : miopenTensorBatchnormX,
        input_of(trial).descriptor));
    const support::ActivationDescriptor activation(trial.given.activation);
    check(miopenFuseProblems(problem,
                             FindProblem(miopenCreateActivationProblem, activation, direction)));
    return problem;
}

/// Those of all three passes; a run ignores the ones that it does not need.
TensorArguments arguments_of(driver::BatchNormCall& call) {
    return {{miopenTensorBatchnormX, nullptr, call.x.data},
            {miopenTensorBatchnormDY, nullptr, call.dy.data},
            {miopenTensorActivationY, nullptr, call.output.data},
            {miopenTensorActivationDX, nullptr, call.output.data},
            {miopenTensorBatchnormScale, nullptr, call.scale.data},
            {miopenTensorBatchnormBias, nullptr, call.bias.data},
            {miopenTensorBatchnormEstimatedMean, nullptr, call.mean.data},
            {miopenTensorBatchnormEstimatedVariance, nullptr, call.variance.data},
            {miopenTensorBatchnormSavedMean, nullptr, call.mean.data},
            {miopenTensorBatchnormSavedVariance, nullptr, call.variance.data},
            {miopenTensorBatchnormRunningMean, nullptr, call.running_mean},
            {miopenTensorBatchnormRunningVariance, nullptr, call.running_variance},
            {miopenTensorBatchnormScaleDiff, nullptr, call.scale_gradient},
            {miopenTensorBatchnormBiasDiff, nullptr, call.bias_gradient},
            {miopenScalarBatchnormExpAvgFactor, nullptr, &call.average_factor},
            {miopenScalarBatchnormEpsilon, nullptr, &call.epsilon}};
}

class BatchNormChains : public DeviceTest {
protected:
    /// With whichever solver ran last.
    void expect_as_direct_call(const NormTrial& chained) {
        NormTrial direct(handle, chained.given);
        const Imposition imposition(handle, {handle.last_solver()});
        direct.check();
        EXPECT_TRUE(chained.snapshot() == direct.snapshot()) << chained.given.text();
    }
};

TEST_P(BatchNormChains, RunAsPlans) {
    for (const batch_norm::Case& given : chains()) {
        const NormTrial trial(handle, given);
        const PlanWithArguments fused = plan_of(trial);
        ASSERT_SUCCESS(miopenCompileFusionPlan(handle, fused.plan));
        ASSERT_SUCCESS(fused.execute(handle, input_of(trial), trial.output));
        expect_as_direct_call(trial);
    }
}

TEST_P(BatchNormChains, RunAsSavedSolutions) {
    for (const batch_norm::Case& given : chains()) {
        NormTrial trial(handle, given);
        const std::string saved = find_solutions(handle, problem_of(trial)).at(0).saved();
        ASSERT_SUCCESS(Solution::load(saved).run(handle, arguments_of(trial.call)));
        expect_as_direct_call(trial);
    }
}

TEST_P(BatchNormChains, ABadChainIsNamedAndWritesNothing) {
    const NormTrial trial(handle, chains().at(2));
    const PlanWithArguments fused = plan_of(trial);
    miopenFusionOpDescriptor_t stage = nullptr;
    check(miopenFusionPlanGetOp(fused.plan, 0, &stage));
    EXPECT_TRUE(fails_with(miopenStatusBadParm, "runningMean", [&] {
        return miopenSetOpArgsBatchNormForward(fused.args, stage, nullptr, nullptr,
                                               trial.scale.data(), trial.bias.data(), nullptr,
                                               nullptr, nullptr, nullptr, 0, 0);
    }));

    const support::FusionPlan mixed(trial.x.descriptor);
    check(miopenCreateOpBatchNormBackward(mixed, &stage, miopenBNSpatial));
    check(miopenCreateOpActivationForward(mixed, &stage, miopenActivationRELU));
    EXPECT_TRUE(fails_with(miopenStatusUnsupportedOp, "operator 1",
                           [&] { return miopenCompileFusionPlan(handle, mixed); }));
    EXPECT_TRUE(trial.wrote_nothing());
}

TANDEM_SUITE(Smoke, BatchNormChains);

}  // namespace
}  // namespace tandem::test

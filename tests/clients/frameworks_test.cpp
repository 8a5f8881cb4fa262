// The calls that MIOpen's clients make for convolution, fusion and batch norm, in their order and
// with their quirks. The sequences were read from the clients' sources; the clients themselves are
// not run.
#include <cstdlib>
#include <thread>

#include "tests/clients/streams.hpp"
#include "tests/ops/batch_norm/batch_norm_cases.hpp"
#include "tests/ops/convolution/solutions.hpp"

// MIGraphX finds these by linking.
extern "C" miopenStatus_t miopenHiddenSetConvolutionFindMode(miopenConvolutionDescriptor_t, int);
extern "C" miopenStatus_t miopenHiddenGetConvolutionFindMode(miopenConvolutionDescriptor_t, int*);

namespace tandem::test {
namespace {

using support::check;

/// Ask for the workspace, find one algorithm, and run it with only the memory that it wants.
miopenConvAlgoPerf_t find_and_run(const support::Handle& memory, const ConvolutionCalls& calls,
                                  int most = 1) {
    const GuardedBuffer for_find(memory, calls.workspace_bytes());
    const miopenConvAlgoPerf_t best = calls.found(most, for_find).at(0);
    const GuardedBuffer for_run(memory, best.memory);
    check(calls.convolve(best.fwd_algo, for_run));
    static_cast<void>(for_run.read());
    return best;
}

ConvolutionCalls calls_on(miopenHandle_t handle, const Trial& trial) {
    ConvolutionCalls calls = trial.calls();
    calls.handle = handle;
    return calls;
}

/// A convolution, then miopenConvolutionForwardBias with a beta of 0, then ReLU in place.
void run_unfused(const support::Handle& handle, const Trial& trial) {
    const TestTensor& y = trial.output();
    find_and_run(handle, trial.calls());
    check(miopenConvolutionForwardBias(handle, &one, trial[Trial::bias].descriptor,
                                       trial[Trial::bias].data(), &zero, y.descriptor, y.data()));
    if (trial.given().fusion.residual) {
        check(miopenOpTensor(handle, miopenTensorOpAdd, &one, y.descriptor, y.data(), &one,
                             y.descriptor, trial[Trial::residual].data(), &zero, y.descriptor,
                             y.data()));
    }
    check(miopenActivationForward(handle, support::ActivationDescriptor(relu), &one, y.descriptor,
                                  y.data(), &zero, y.descriptor, y.data()));
}

class Clients : public DeviceTest {
protected:
    ClientHandle client = handle_on_stream_of(handle);
};

TEST_P(Clients, PyTorchConvolvesWithFreshDescriptors) {
    for (const Direction direction : all_directions) {
        const Trial trial(handle, ordinary, direction);
        std::thread([&] {
            EXPECT_EQ(miopenSetStream(client, stream_of(handle)), miopenStatusSuccess);
        }).join();
        {
            const support::ConvolutionDescriptor geometry(ordinary.geometry());
            check(miopenSetConvolutionAttribute(geometry, MIOPEN_CONVOLUTION_ATTRIB_DETERMINISTIC,
                                                0));
            check(miopenSetConvolutionFindMode(geometry, miopenConvolutionFindModeNormal));
            const support::TensorDescriptor x;
            const std::array<std::size_t, 4> lengths{2, 5, 9, 7};
            const std::array<std::size_t, 4> strides{315, 63, 7, 1};
            check(miopenSetTensorDescriptorV2(x, miopenFloat, 4, lengths.data(), strides.data()));
            ConvolutionCalls calls = calls_on(client, trial);
            calls.descriptor = geometry;
            calls.x.shape = x;
            find_and_run(handle, calls);
        }
        EXPECT_TRUE(trial.is_right(client));

        // When it cannot allocate the workspace, it names GEMM whatever Find said.
        ASSERT_SUCCESS(trial.calls().convolve(miopenConvolutionFwdAlgoGEMM));
        EXPECT_TRUE(trial.is_right());

        const std::vector<miopenConvSolution_t> solutions = trial.calls().solutions();
        EXPECT_LE(solutions.size(), 10U);
        ASSERT_SUCCESS(trial.calls().immediate(solutions.at(0).solution_id,
                                               GuardedBuffer(handle, solutions[0].workspace_size)));
        EXPECT_TRUE(trial.is_right());
    }
}

TEST_P(Clients, PyTorchBuildsAPlanForEveryCall) {
    ConvolutionCase grouped = ordinary_with(bias_relu);
    grouped.x[1] *= 2;
    grouped.w[0] *= 2;
    grouped.groups = 2;
    grouped.strides = {2};
    const Trial trial(handle, grouped);
    for (int call = 0; call < 2; ++call) {
        trial.run();
        EXPECT_TRUE(trial.is_right());
    }
}

TEST_P(Clients, XlaTakesTheSolutionThatFindTimedBest) {
    for (const Direction direction : all_directions) {
        const Trial trial(handle, ordinary, direction);
        int rank = 0;
        check(miopenGetConvolutionNdDescriptor(trial.descriptor(), 0, &rank, nullptr, nullptr,
                                               nullptr, nullptr));
        EXPECT_EQ(rank, 2);
        check(miopenSetConvolutionAttribute(trial.descriptor(),
                                            MIOPEN_CONVOLUTION_ATTRIB_FP16_ALT_IMPL, 1));
        {
            // It moves on from a stream that it has already destroyed.
            const support::Handle passing(GetParam().name);
            check(miopenSetStream(client, stream_of(passing)));
        }
        check(miopenSetStream(client, stream_of(handle)));

        const ConvolutionCalls calls = calls_on(client, trial);
        const miopenConvAlgoPerf_t fastest =
            calls.found(1, GuardedBuffer(handle, calls.workspace_bytes())).at(0);
        miopenConvSolution_t best{};
        std::size_t count = 0;
        ASSERT_SUCCESS(calls.list_solutions(1, &count, &best));
        EXPECT_EQ(best.time, fastest.time);
        EXPECT_NE(best.solution_id, 0U);
        for (const miopenConvSolution_t& solution : calls.solutions()) {
            ASSERT_SUCCESS(calls.compile(solution.solution_id));
        }

        const Trial later(handle, ordinary, direction);
        ASSERT_SUCCESS(
            later.calls().immediate(best.solution_id, GuardedBuffer(handle, best.workspace_size)));
        EXPECT_TRUE(later.is_right());
    }
}

TEST_P(Clients, XlaKeepsAPlanAndSetsItsArgumentsForEachRun) {
    const auto plan = Trial(handle, ordinary_with(bias_relu)).plan().plan;
    check(miopenCompileFusionPlan(client, plan));
    std::size_t bytes = 0;
    check(miopenFusionPlanGetWorkSpaceSize(client, plan, &bytes,
                                           miopenConvolutionFwdAlgoImplicitGEMM));

    const Trial trial(handle, ordinary_with(bias_relu));
    std::array<miopenFusionOpDescriptor_t, 3> stages{};
    for (int index = 0; index < 3; ++index)
        check(miopenFusionPlanGetOp(plan, index, &stages[index]));
    const support::OperatorArgs args;
    float alpha = 1;
    float beta = 0;
    check(miopenSetOpArgsConvForward(args, stages[0], &alpha, &beta, trial[Trial::w].data()));
    check(miopenSetOpArgsBiasForward(args, stages[1], &alpha, &beta, trial[Trial::bias].data()));
    check(miopenSetOpArgsActivForward(args, stages[2], &alpha, &beta, 0, 0, 0));
    // The factors were on its stack.
    alpha = beta = 7;
    const GuardedBuffer workspace(handle, bytes);
    ASSERT_SUCCESS(miopenExecuteFusionPlan_v2(
        client, plan, trial[Trial::x].descriptor, trial[Trial::x].data(), trial.output().descriptor,
        trial.output().data(), args, workspace.data(), bytes));
    EXPECT_TRUE(trial.is_right(client));
}

TEST_P(Clients, MiGraphXSavesASolutionAndRunsItWithoutDescriptors) {
    const ConvolutionCase transposed{
        .x = {2, 7, 9, 7}, .w = {7, 5, 3, 3}, .pads = {1}, .transposed = true};
    const ConvolutionCase bytes{
        .x = ordinary.x, .w = ordinary.w, .type = miopenInt8, .y_type = miopenInt32};
    for (const ConvolutionCase& given : {ordinary, transposed, bytes}) {
        const Trial trial(handle, given);
        int mode = 0;
        check(
            miopenHiddenSetConvolutionFindMode(trial.descriptor(), miopenConvolutionFindModeFast));
        check(miopenHiddenGetConvolutionFindMode(trial.descriptor(), &mode));
        EXPECT_EQ(mode, miopenConvolutionFindModeFast);
        const GuardedBuffer workspace(handle, trial.calls().workspace_bytes());
        const SearchOptions options;
        for (const miopenTensorArgument_t& argument : arguments_of(trial)) {
            check(miopenSetFindOptionPreallocatedTensor(options, argument.id, argument.buffer));
        }
        check(
            miopenSetFindOptionPreallocatedWorkspace(options, workspace.data(), workspace.size()));
        const std::string saved =
            find_solutions(client, problem_of(trial), options, 1).at(0).saved();

        trial.output().reset();
        ASSERT_SUCCESS(Solution::load(saved).run(handle, arguments_of(trial)));
        EXPECT_TRUE(trial.is_right());
    }
}

TEST_P(Clients, OnnxRuntimeSharesWhatItFoundBetweenHandles) {
    const Trial trial(handle, ordinary, Direction::backward_data);
    ConvolutionCalls swapped = trial.calls();
    std::swap(swapped.x, swapped.w);
    std::size_t bytes = 0;
    EXPECT_TRUE(fails_with(miopenStatusBadParm, "y has the lengths",
                           [&] { return swapped.query_workspace(&bytes); }));
    const miopenConvAlgoPerf_t best = trial.calls().found(1).at(0);
    trial.output().reset();
    ASSERT_SUCCESS(calls_on(client, trial).convolve(best.bwd_data_algo));
    EXPECT_TRUE(trial.is_right(client));

    // It finds the rank by asking for more axes until that fails.
    std::array<int, 3> values{};
    const auto ask_for = [&](int axes) {
        return miopenGetConvolutionNdDescriptor(trial.descriptor(), axes, nullptr, values.data(),
                                                values.data(), values.data(), nullptr);
    };
    ASSERT_SUCCESS(ask_for(2));
    EXPECT_TRUE(fails_with(miopenStatusBadParm, "has 2", [&] { return ask_for(3); }));
}

TEST_P(Clients, OnnxRuntimeTakesTheGradientOfABias) {
    for (const miopenTensorLayout_t layout : {miopenTensorNCHW, miopenTensorNHWC}) {
        const TestTensor dy(handle, reference::random_integers(
                                        reference::packed(miopenFloat, ordinary.x, layout), 1));
        const TestTensor db(handle, reference::packed(miopenFloat, {1, 5, 1, 1}));
        const auto sum_into = [&](const TestTensor& target, float beta) {
            return miopenConvolutionBackwardBias(handle, &one, dy.descriptor, dy.data(), &beta,
                                                 target.descriptor, target.data());
        };
        EXPECT_TRUE(fails_with(miopenStatusBadParm, "one value for each channel",
                               [&] { return sum_into(dy, 0); }));
        reference::Expected expected =
            reference::convolution_backward_bias(dy.values(), db.description);
        ASSERT_SUCCESS(sum_into(db, 0));
        EXPECT_TRUE(db.matches(expected, reference::Match::exact));
        ASSERT_SUCCESS(sum_into(db, 2));
        reference::scale(expected, 3);
        EXPECT_TRUE(db.matches(expected, reference::Match::exact));
    }
}

TEST_P(Clients, OnnxRuntimeFusesAResidualOrFallsBack) {
    const Trial trial(handle, ordinary_with(residual_relu));
    const PlanWithArguments fused = trial.plan();
    EXPECT_TRUE(fails_with(miopenStatusBadParm, "not been compiled",
                           [&] { return fused.execute(handle, trial[Trial::x], trial.output()); }));
    run_unfused(handle, trial);
    EXPECT_TRUE(trial.is_right());

    for (miopenHandle_t each : std::array<miopenHandle_t, 2>{handle, client}) {
        ASSERT_SUCCESS(miopenCompileFusionPlan(each, fused.plan));
        ASSERT_SUCCESS(fused.execute(each, trial[Trial::x], trial.output()));
        EXPECT_TRUE(trial.is_right(each));
    }
}

TEST_P(Clients, AmdGpuJlReliesOnLayoutsAndDestroysLate) {
    static_assert(sizeof(miopenConvAlgoPerf_t) == 16 && offsetof(miopenConvAlgoPerf_t, time) == 4 &&
                  offsetof(miopenConvAlgoPerf_t, memory) == 8);
    const Trial trial(handle, ordinary);
    ConvolutionCalls calls = trial.calls();
    check(miopenCreateConvolutionDescriptor(&calls.descriptor));
    check(miopenInitConvolutionDescriptor(calls.descriptor, miopenGroupConv, 1, 1, 1, 1, 1, 1));
    int rank = 0;
    std::array<int, 4> lengths{};
    check(miopenGetConvolutionNdForwardOutputDim(calls.descriptor, calls.x.shape, calls.w.shape,
                                                 &rank, lengths.data()));
    EXPECT_EQ(rank, 4);
    find_and_run(handle, calls);
    std::thread([&] {
        EXPECT_EQ(miopenDestroyConvolutionDescriptor(calls.descriptor), miopenStatusSuccess);
    }).join();
    EXPECT_TRUE(trial.is_right());
}

TEST_P(Clients, DeepBenchDestroysItsStreamFirst) {
    std::optional<support::Handle> stream(GetParam().name);
    const ClientHandle per_problem = handle_on_stream_of(*stream);
    for (const Direction direction : all_directions) {
        const Trial trial(*stream, ordinary, direction);
        const ConvolutionCalls calls = calls_on(per_problem, trial);
        std::array<int, 4> y{};
        check(miopenGetConvolutionForwardOutputDim(calls.descriptor, calls.x.shape, calls.w.shape,
                                                   y.data(), &y[1], &y[2], &y[3]));
        EXPECT_EQ(y, (std::array{2, 7, 9, 7}));
        EXPECT_EQ(calls.workspace_bytes() % sizeof(float), 0U);
        find_and_run(*stream, calls);
        EXPECT_TRUE(trial.is_right(per_problem));
    }
    stream.reset();
}

TEST_P(Clients, DeepBenchCanBeKeptFromImplicitGemm) {
    const Trial trial(handle, ordinary);
    setenv("MIOPEN_DEBUG_CONV_IMPLICIT_GEMM", "0", 1);
    EXPECT_NO_THROW(
        EXPECT_LE(find_and_run(handle, trial.calls()).fwd_algo, miopenConvolutionFwdAlgoWinograd));
    unsetenv("MIOPEN_DEBUG_CONV_IMPLICIT_GEMM");
    EXPECT_TRUE(trial.is_right());
}

TEST_P(Clients, MiopenBenchmarkReadsEachLayersTime) {
    check(miopenEnableProfiling(client, true));
    const GuardedBuffer shared(handle, std::size_t{1} << 20);
    for (const Direction direction : all_directions) {
        const Trial trial(handle, ordinary, direction);
        const ConvolutionCalls calls = calls_on(client, trial);
        ASSERT_SUCCESS(calls.convolve(calls.found(5, shared).at(0).fwd_algo, shared));
        float milliseconds = 0;
        ASSERT_SUCCESS(miopenGetKernelTime(client, &milliseconds));
        EXPECT_GT(milliseconds, 0);
        EXPECT_TRUE(trial.is_right(client));
    }
    // MIOpen refuses this too.
    EXPECT_TRUE(fails_with(miopenStatusBadParm, "at least 1", [] {
        return miopenSet4dTensorDescriptor(support::TensorDescriptor(), miopenFloat, 0, 0, 0, 0);
    }));
}

TEST_P(Clients, MiVisionXSetsArgumentsBeforeItCompiles) {
    const Trial trial(handle, ordinary_with(bias_relu));
    const PlanWithArguments fused = trial.plan();
    ASSERT_SUCCESS(miopenCompileFusionPlan(client, fused.plan));
    ASSERT_SUCCESS(fused.execute(client, trial[Trial::x], trial.output()));
    EXPECT_TRUE(trial.is_right(client));

    run_unfused(handle, trial);
    EXPECT_TRUE(trial.is_right());
    ASSERT_SUCCESS(miopenDestroyActivationDescriptor(nullptr));
}

/// They all use the first forms of the three calls, with one derived descriptor for the parameters.
TEST_P(Clients, AllNormaliseWithADerivedDescriptor) {
    using batch_norm::Function;
    for (const Function function : {Function::training, Function::backward, Function::inference}) {
        const batch_norm::Case halves{
            .function = function, .lengths = {3, 5, 7, 3}, .types = {miopenHalf}};
        // PyTorch and AMDGPU.jl pad a matrix, and PyTorch may keep no running statistics.
        const batch_norm::Case matrix{.function = function,
                                      .lengths = {6, 5, 1, 1},
                                      .mode = miopenBNPerActivation,
                                      .has_running = false};
        for (const batch_norm::Case& given : {halves, matrix}) {
            batch_norm::Trial trial(handle, given);
            const support::TensorDescriptor derived;
            check(miopenDeriveBNTensorDescriptor(derived, trial.x.descriptor, given.mode));
            trial.call.scale.descriptor = derived;
            trial.check();
        }
    }
}

TEST_P(Clients, MiVisionXScalesWithoutEstimates) {
    batch_norm::Trial trial(handle, {.function = batch_norm::Function::inference,
                                     .lengths = {3, 5, 7, 3},
                                     .has_statistics = false});
    trial.call.mean.data = nullptr;
    trial.call.epsilon = 0;
    trial.check();
}

/// MIOpen's own tests do this through its C++ classes.
TEST_P(Clients, TensorOperationsTakeOffsets) {
    const TestTensor buffer(handle,
                            {reference::packed(miopenFloat, {8}), {1, 2, 3, 4, 5, 6, 7, 8}});
    const support::TensorDescriptor pair(reference::packed(miopenFloat, {2}));
    void* data = buffer.data();
    ASSERT_SUCCESS(tandemOpTensorAt(handle, miopenTensorOpMul, &one, pair, data, &one, pair, data,
                                    &zero, pair, data, 1, 3, 6));
    ASSERT_SUCCESS(tandemTransformTensorAt(handle, &one, pair, data, &one, pair, data, 6, 1));
    EXPECT_EQ(buffer.values().values, (std::vector<double>{1, 10, 18, 4, 5, 6, 8, 15}));
}

TANDEM_SUITE(Smoke, Clients);

TEST(Descriptors, ReadBackTheirOptions) {
    const support::ConvolutionDescriptor geometry({{1, 2, 3}, {1, 1, 1}, {1, 1, 1}});
    int axes = 0;
    ASSERT_SUCCESS(miopenGetConvolutionSpatialDim(geometry, &axes));
    EXPECT_EQ(axes, 3);
    miopenPaddingMode_t padding = miopenPaddingSame;
    ASSERT_SUCCESS(miopenGetConvolutionPaddingMode(geometry, &padding));
    EXPECT_EQ(padding, miopenPaddingDefault);
    miopenConvolutionFindMode_t mode = miopenConvolutionFindModeNormal;
    ASSERT_SUCCESS(miopenSetConvolutionFindMode(geometry, miopenConvolutionFindModeHybrid));
    ASSERT_SUCCESS(miopenGetConvolutionFindMode(geometry, &mode));
    EXPECT_EQ(mode, miopenConvolutionFindModeHybrid);

    reference::Activation read;
    ASSERT_SUCCESS(miopenGetActivationDescriptor(
        support::ActivationDescriptor({miopenActivationPOWER, 1, 2, 3}), &read.mode, &read.alpha,
        &read.beta, &read.gamma));
    EXPECT_EQ(std::tie(read.mode, read.alpha, read.beta, read.gamma),
              std::tuple(miopenActivationPOWER, 1.0, 2.0, 3.0));
}

}  // namespace
}  // namespace tandem::test

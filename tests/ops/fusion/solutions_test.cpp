// Find 2.0 for convolutions, alone and fused, and for softmax: searching, running, saving and
// loading.
#include "tests/ops/convolution/solutions.hpp"

#include <cmath>
#include <fstream>

#include "core/ops/find/solution.hpp"
#include "reference/softmax.hpp"
#include "tests/harness/new_process.hpp"

namespace tandem::test {
namespace {

using support::check;

constexpr miopenProblemDirection_t forward = miopenProblemDirectionForward;

class Solutions : public DeviceTest {
protected:
    Solution best_for(const Trial& trial) {
        return find_solutions(handle, problem_of(trial), nullptr, 1).at(0);
    }

    void expect_all_right(const Trial& trial) {
        const std::vector<Solution> solutions = find_solutions(handle, problem_of(trial));
        EXPECT_TRUE(trial.output().is_unchanged());
        EXPECT_GE(solutions.size(), 2U);
        EXPECT_TRUE(std::ranges::is_sorted(solutions, {}, &Solution::time));
        EXPECT_TRUE(solutions.at(0).time() > 0 && std::isfinite(solutions[0].time()));
        for (const Solution& solution : solutions) {
            ASSERT_SUCCESS(Solution::load(solution.saved()).run(handle, arguments_of(trial)));
            EXPECT_EQ(handle.last_solver(), solution.solver());
            EXPECT_TRUE(trial.is_right());
        }
    }

    miopenStatus_t search(miopenProblem_t problem) {
        miopenSolution_t found = nullptr;
        const miopenStatus_t status =
            miopenFindSolutions(handle, problem, nullptr, &found, nullptr, 1);
        EXPECT_EQ(found, nullptr);
        return status;
    }
};

TEST_P(Solutions, RunInEveryDirection) {
    ConvolutionCase transposed = ordinary;
    transposed.x[1] = ordinary.w[0];
    transposed.transposed = true;
    for (const Direction direction : all_directions) {
        expect_all_right(Trial(handle, ordinary, direction));
        expect_all_right(Trial(handle, transposed, direction));
    }
}

TEST_P(Solutions, FusedStagesInheritTheirDescriptors) {
    for (const Fusion& fusion : std::initializer_list<Fusion>{
             bias_relu,
             {.bias = true},
             {.activation = relu},
             {.batch_norm = miopenBNPerActivation},
             {.bias = true, .batch_norm = miopenBNSpatial, .activation = relu}}) {
        expect_all_right(Trial(handle, ordinary_with(fusion)));
    }
}

TEST_P(Solutions, KeepTheirOffsetsUnlessAnArgumentBringsOthers) {
    ConvolutionCase moved =
        ordinary_with({.bias = true, .batch_norm = miopenBNSpatial, .activation = relu});
    const Trial plain(handle, moved);
    moved.has_offsets = true;
    const Trial trial(handle, moved);
    expect_all_right(trial);

    miopenTensorDescriptor_t y = trial.output().descriptor;
    TensorArguments arguments = arguments_of(plain);
    arguments[0] = {arguments[0].id, &y, trial.output().data()};
    ASSERT_SUCCESS(best_for(plain).run(handle, arguments));
    EXPECT_TRUE(trial.is_right());
}

TEST_P(Solutions, ASoftmaxRunsInBothDirections) {
    const reference::Softmax function{MIOPEN_SOFTMAX_LOG, MIOPEN_SOFTMAX_MODE_INSTANCE};
    // Static, because the API has no call that frees it.
    static miopenSoftmaxDescriptor_t descriptor = nullptr;
    if (descriptor == nullptr) check(miopenCreateSoftmaxDescriptor(&descriptor));
    check(miopenSetSoftmaxDescriptor(descriptor, 2, 0, function.algorithm, function.mode));
    const reference::Description shape = reference::packed(miopenFloat, ordinary.x);
    const TestTensor input(handle, reference::random_reals(shape, 1, -6, -5));
    const TestTensor dy(handle, reference::random_reals(shape, 2));
    const TestTensor output(handle, shape);

    const auto expect = [&](miopenProblemDirection_t direction, const TensorArguments& arguments,
                            reference::Expected expected) {
        const FindProblem problem(miopenCreateSoftmaxProblem, descriptor, direction);
        check(miopenSetProblemTensorDescriptor(problem, arguments[0].id, input.descriptor));
        output.reset();
        ASSERT_SUCCESS(
            Solution::load(find_solutions(handle, problem).at(0).saved()).run(handle, arguments));
        reference::scale(expected, 2);
        EXPECT_TRUE(output.matches(expected));
    };
    expect(forward,
           {{miopenTensorSoftmaxX, nullptr, input.data()},
            {miopenTensorSoftmaxY, nullptr, output.data()}},
           reference::softmax_forward(function, input.values()));
    expect(miopenProblemDirectionBackward,
           {{miopenTensorSoftmaxY, nullptr, input.data()},
            {miopenTensorSoftmaxDY, nullptr, dy.data()},
            {miopenTensorSoftmaxDX, nullptr, output.data()}},
           reference::softmax_backward(function, input.values(), dy.values()));
}

TEST_P(Solutions, OptionsLendBuffersAndOrderTheResults) {
    const Trial trial(handle, ordinary);
    const GuardedBuffer spare(handle, trial.output().size());
    const GuardedBuffer workspace(handle, trial.calls().workspace_bytes());
    const SearchOptions options;
    for (const miopenTensorArgument_t& argument : arguments_of(trial)) {
        check(miopenSetFindOptionPreallocatedTensor(options, argument.id, argument.buffer));
    }
    check(miopenSetFindOptionPreallocatedTensor(options, miopenTensorConvolutionY, spare.data()));
    check(miopenSetFindOptionPreallocatedWorkspace(options, workspace.data(), workspace.size()));
    check(miopenSetFindOptionResultsOrder(options, miopenFindResultsOrderByWorkspaceSize));
    check(miopenSetFindOptionWorkspaceLimit(options, 0));
    check(miopenSetFindOptionTuning(options, 0));
    check(miopenSetFindOptionAttachBinaries(options, 1));

    const std::vector<Solution> solutions = find_solutions(handle, problem_of(trial), options);
    EXPECT_EQ(solutions.size(), trial.calls().solutions().size());
    EXPECT_TRUE(std::ranges::is_sorted(solutions, {}, &Solution::workspace_bytes));
    EXPECT_TRUE(spare.is_unchanged()) << "the first buffer lent for an id counts";
    EXPECT_TRUE(trial[Trial::x].is_unchanged());
}

TEST_P(Solutions, NameTheAlgorithmOfTheirSolver) {
    miopenConvAlgorithm_t algorithm{};
    for (const miopenConvSolution_t& listed : Trial(handle, ordinary).calls().solutions()) {
        ASSERT_SUCCESS(miopenGetSolverIdConvAlgorithm(listed.solution_id, &algorithm));
        EXPECT_EQ(algorithm, listed.algorithm);
    }
    EXPECT_TRUE(fails_with(miopenStatusInvalidValue, "9999",
                           [&] { return miopenGetSolverIdConvAlgorithm(9999, &algorithm); }));
}

TEST_P(Solutions, OnlyALoneOperatorTakesOtherDescriptors) {
    for (const Fusion& fusion : {Fusion{}, bias_relu}) {
        const Solution solution = best_for(Trial(handle, ordinary_with(fusion)));
        ConvolutionCase larger = ordinary_with(fusion);
        ++larger.x[0];
        const Trial trial(handle, larger);
        miopenTensorDescriptor_t y = trial[Trial::y].descriptor;
        miopenTensorDescriptor_t x = trial[Trial::x].descriptor;
        TensorArguments arguments = arguments_of(trial);
        arguments[0].descriptor = &y;
        arguments[1].descriptor = &x;
        const auto run = [&] { return solution.run(handle, arguments); };
        if (fusion.any()) {
            EXPECT_TRUE(fails_with(miopenStatusNotImplemented, "another descriptor", run));
            ASSERT_SUCCESS(best_for(trial).run(handle, arguments));
        } else {
            ASSERT_SUCCESS(run());
        }
        EXPECT_TRUE(trial.is_right());
    }
}

TEST_P(Solutions, AnIncompleteOrLoneProblemIsRefused) {
    const Trial trial(handle, ordinary);
    const FindProblem problem(miopenCreateConvProblem, trial.descriptor(), forward);
    const auto set = [&](miopenTensorArgumentId_t id, Trial::Index index) {
        return miopenSetProblemTensorDescriptor(problem, id, trial[index].descriptor);
    };
    check(set(miopenTensorConvolutionX, Trial::x));
    check(set(miopenTensorConvolutionW, Trial::w));
    EXPECT_TRUE(fails_with(miopenStatusInvalidValue, "miopenTensorConvolutionY",
                           [&] { return search(problem); }));
    check(set(miopenTensorConvolutionY, Trial::y));
    check(set(miopenTensorConvolutionY, Trial::w));
    EXPECT_FALSE(find_solutions(handle, problem).empty()) << "the first descriptor counts";

    const FindProblem bias(miopenCreateBiasProblem, forward);
    EXPECT_TRUE(fails_with(miopenStatusNotImplemented, "fused", [&] { return search(bias); }));
    check(miopenFuseProblems(problem, bias));
    EXPECT_TRUE(
        fails_with(miopenStatusBadParm, "fused", [&] { return set(miopenTensorBias, Trial::y); }));
    EXPECT_TRUE(
        fails_with(miopenStatusInvalidValue, "miopenTensorBias", [&] { return search(problem); }));
}

TEST_P(Solutions, AChainThatDoesNotFuseHasNone) {
    const Trial trial(handle, ordinary_with({.activation = relu}));
    const FindProblem twice = problem_of(trial);
    check(miopenFuseProblems(twice, FindProblem(miopenCreateActivationProblem,
                                                support::ActivationDescriptor(relu), forward)));
    EXPECT_TRUE(find_solutions(handle, twice).empty());

    const FindProblem out_of_order = problem_of(trial);
    check(
        miopenFuseProblems(out_of_order, FindProblem(miopenCreateBatchnormProblem, miopenBNSpatial,
                                                     false, miopenProblemDirectionInference)));
    EXPECT_TRUE(find_solutions(handle, out_of_order).empty());
}

TEST_P(Solutions, AWeightGradientStartsNoChain) {
    const Trial trial(handle, ordinary, Direction::backward_weights);
    const support::TensorDescriptor shape(reference::packed(miopenFloat, {1, ordinary.w[1], 1, 1}));
    const FindProblem bias(miopenCreateBiasProblem, forward);
    check(miopenSetProblemTensorDescriptor(bias, miopenTensorBias, shape));
    const FindProblem problem = problem_of(trial);
    check(miopenFuseProblems(problem, bias));
    EXPECT_TRUE(find_solutions(handle, problem).empty());
}

TEST_P(Solutions, ABadRunIsNamedAndWritesNothing) {
    const Trial trial(handle, ordinary_with(bias_relu));
    const Solution solution = best_for(trial);
    TensorArguments arguments = arguments_of(trial);
    const auto run_on = [&](miopenHandle_t on, miopenSolution_t chosen) {
        return [&, on, chosen] {
            return miopenRunSolution(on, chosen, arguments.size(), arguments.data(), nullptr, 64);
        };
    };
    EXPECT_TRUE(fails_with(miopenStatusBadParm, "handle is null", run_on(nullptr, solution)));
    EXPECT_TRUE(fails_with(miopenStatusBadParm, "solution is null", run_on(handle, nullptr)));

    fusion::Solution hungry = fusion::load(solution.saved());
    hungry.workspace_bytes = 64;
    EXPECT_TRUE(fails_with(miopenStatusBadParm, "workspace of 64 bytes",
                           run_on(handle, Solution::load(fusion::save(hungry)))));

    arguments.back().buffer = nullptr;
    EXPECT_TRUE(fails_with(miopenStatusBadParm, "bias is null", run_on(handle, solution)));
    arguments.pop_back();
    EXPECT_TRUE(fails_with(miopenStatusInvalidValue, "miopenTensorBias is missing",
                           run_on(handle, solution)));
    EXPECT_TRUE(trial.output().is_unchanged());
}

TEST_P(Solutions, OneSavedHereRunsInAnotherProcess) {
    const Trial trial(handle, ordinary_with(bias_relu));
    if (const auto saved = message_from_parent()) {
        const Solution solution = Solution::load(*saved);
        ASSERT_SUCCESS(solution.run(handle, arguments_of(trial)));
        EXPECT_EQ(handle.last_solver(), solution.solver());
        EXPECT_TRUE(trial.is_right());
        return;
    }
    EXPECT_TRUE(passes_in_new_process(best_for(trial).saved()));
}

/// As the first release wrote it for `ordinary` with a bias and ReLU. Its solver is one for Hopper
/// and 16-bit data, so no device here offers it.
TEST_P(Solutions, OneFromAnotherDeviceAndReleaseRuns) {
    const Trial trial(handle, ordinary_with(bias_relu));
    std::ifstream file(data_path("solution-format-1.json"));
    std::string saved;
    std::getline(file, saved);
    ASSERT_SUCCESS(Solution::load(saved).run(handle, arguments_of(trial)));
    EXPECT_TRUE(trial.is_right());
}

TEST_P(Solutions, DamagedBytesGiveAStatus) {
    const Trial trial(
        handle, ordinary_with({.bias = true, .batch_norm = miopenBNSpatial, .activation = relu}));
    const std::string saved = best_for(trial).saved();
    miopenSolution_t loaded = nullptr;
    const auto load = [&](const std::string& bytes) {
        return [&loaded, bytes] { return miopenLoadSolution(&loaded, bytes.data(), bytes.size()); };
    };
    const auto with = [&](std::string_view old_text, std::string_view new_text) {
        return std::string(saved).replace(saved.find(old_text), old_text.size(), new_text);
    };
    EXPECT_TRUE(fails_with(miopenStatusUnknownError, "damaged", load("\xff\xfe not a solution")));
    EXPECT_TRUE(fails_with(miopenStatusUnknownError, "damaged", load(std::string(100'000, '['))));
    EXPECT_TRUE(
        fails_with(miopenStatusUnknownError, "checksum", load(with("[7,5,3,3]", "[7,5,3,1]"))));
    EXPECT_TRUE(
        fails_with(miopenStatusInvalidValue, "not those of", load(with("tandem", "random"))));
    EXPECT_TRUE(fails_with(miopenStatusVersionMismatch, "format 2",
                           load(with(R"("version":1)", R"("version":2)"))));
    // The second would wrap around to 1.
    for (const std::string number : {"1e33", "4294967297", "1.5"}) {
        EXPECT_TRUE(fails_with(miopenStatusUnknownError, "a number is out of range",
                               load(with(R"("version":1)", R"("version":)" + number))));
    }
    EXPECT_TRUE(fails_with(miopenStatusBadParm, "data is null",
                           [&] { return miopenLoadSolution(&loaded, nullptr, 0); }));

    testing::internal::CaptureStderr();
    for (std::size_t place = 0; place < saved.size(); ++place) {
        std::string flipped = saved;
        flipped[place] = static_cast<char>(flipped[place] ^ (1 << place % 8));
        EXPECT_NE(load(flipped)(), miopenStatusSuccess) << "with a flipped bit at " << place;
        EXPECT_NE(load(saved.substr(0, place))(), miopenStatusSuccess) << "cut at " << place;
    }
    testing::internal::GetCapturedStderr();
    EXPECT_EQ(loaded, nullptr);
}

TANDEM_SUITE(Smoke, Solutions);

TEST(SavedSolution, KeepsEveryField) {
    constexpr double infinity = std::numeric_limits<double>::infinity();
    auto geometry = convolution::Descriptor::make(miopenTranspose, {{1, 2}, {3, 4}, {5, 6}});
    geometry.set_output_pads({2, 1});
    geometry.set_groups(2);
    geometry.deterministic = 1;
    geometry.math_type = miopenMathDefault;
    const TensorDescriptor vectors(miopenHalf, {2, 8, 3, 5}, miopenTensorCHWNc4);
    const TensorDescriptor gaps(miopenDouble, {2, 3}, {}, Extents{int64_t{1} << 40, 2});
    const fusion::Solution loaded = fusion::load(
        fusion::save({{{geometry,
                        miopenProblemDirectionBackward,
                        {{miopenTensorConvolutionX, vectors}, {miopenTensorConvolutionY, gaps}}},
                       {ActivationDescriptor{miopenActivationCLAMP, -infinity, 0.1, 3}, forward}},
                      7,
                      {8, 9},
                      0.25F,
                      1024}));

    EXPECT_EQ(std::tie(loaded.solver, loaded.config, loaded.milliseconds, loaded.workspace_bytes),
              std::tuple(7U, Config{8, 9}, 0.25F, 1024U));
    const fusion::Step& first = loaded.steps.at(0);
    EXPECT_EQ(first.direction, miopenProblemDirectionBackward);
    EXPECT_TRUE(std::get<convolution::Descriptor>(first.applied) == geometry);
    EXPECT_TRUE(first.tensors.at(miopenTensorConvolutionX).tensor() == vectors.tensor());
    EXPECT_TRUE(first.tensors.at(miopenTensorConvolutionY).tensor() == gaps.tensor());
    const auto [mode, alpha, beta, gamma] =
        std::get<ActivationDescriptor>(loaded.steps.at(1).applied);
    EXPECT_EQ(std::tie(mode, alpha, beta, gamma),
              std::tuple(miopenActivationCLAMP, -infinity, 0.1, 3.0));
}

}  // namespace
}  // namespace tandem::test

// The two older ways to choose a convolution's kernel: Find 1.0, and immediate mode.
#include <set>

#include "tests/ops/convolution/trial.hpp"

namespace tandem::test {
namespace {

const ConvolutionCase transposed{
    .x = {2, 7, 9, 7}, .w = {7, 5, 3, 3}, .pads = {1}, .transposed = true};

class Choosing : public DeviceTest {
protected:
    void for_each_trial(const std::function<void(const Trial&, const ConvolutionCalls&)>& check) {
        for (const ConvolutionCase& given : {ordinary, transposed}) {
            for (const Direction direction : all_directions) {
                SCOPED_TRACE(testing::Message() << given << ' ' << name_of(direction));
                const Trial trial(handle, given, direction);
                check(trial, trial.calls());
            }
        }
    }
};

TEST_P(Choosing, FindListsEachAlgorithmOnceFastestFirst) {
    for_each_trial([&](const Trial& trial, const ConvolutionCalls& calls) {
        const GuardedBuffer workspace(handle, calls.workspace_bytes());
        const auto results = calls.found(8, workspace);
        ASSERT_FALSE(results.empty());
        EXPECT_TRUE(std::ranges::is_sorted(results, {}, &miopenConvAlgoPerf_t::time));
        std::set<int> algorithms;
        for (const miopenConvAlgoPerf_t& result : results) {
            EXPECT_TRUE(algorithms.insert(result.fwd_algo).second);
            EXPECT_GT(result.time, 0);
            EXPECT_LE(result.memory, workspace.size());
            trial.output().reset();
            ASSERT_SUCCESS(calls.convolve(result.fwd_algo, GuardedBuffer(handle, result.memory)));
            EXPECT_TRUE(trial.is_right());
        }
        EXPECT_EQ(calls.found(1, workspace).size(), 1U);
    });
}

TEST_P(Choosing, AnyAlgorithmRunsWithoutFind) {
    for_each_trial([](const Trial& trial, const ConvolutionCalls& calls) {
        for (const int algorithm : {0, 1, 2, 3, 5}) {
            ASSERT_SUCCESS(calls.convolve(algorithm));
            EXPECT_TRUE(trial.is_right());
        }
    });
}

TEST_P(Choosing, EverySolutionListedRunsByItsId) {
    for_each_trial([&](const Trial& trial, const ConvolutionCalls& calls) {
        const auto solutions = calls.solutions();
        EXPECT_TRUE(trial.output().is_unchanged());
        EXPECT_EQ(
            std::ranges::min(solutions, {}, &miopenConvSolution_t::workspace_size).workspace_size,
            0U);
        for (const miopenConvSolution_t& solution : solutions) {
            std::size_t bytes = 1;
            ASSERT_SUCCESS(calls.query_workspace(solution.solution_id, &bytes));
            EXPECT_EQ(bytes, solution.workspace_size);
            EXPECT_LE(bytes, calls.workspace_bytes());
            ASSERT_SUCCESS(calls.immediate(solution.solution_id, GuardedBuffer(handle, bytes)));
            EXPECT_EQ(handle.last_solver(), solution.solution_id);
            EXPECT_TRUE(trial.is_right());
        }
    });
}

TEST_P(Choosing, SolversHaveNamesThatGiveBackTheirIds) {
    for (const miopenConvSolution_t& solution : Trial(handle, ordinary).calls().solutions()) {
        std::string name = support::solver_name(solution.solution_id);
        std::uint64_t id = 0;
        ASSERT_SUCCESS(miopenGetSolverIdByName(name.c_str(), &id));
        EXPECT_EQ(id, solution.solution_id);
        EXPECT_TRUE(fails_with(miopenStatusBadParm, "does not fit",
                               [&] { return miopenGetSolverName(id, name.data(), name.size()); }));
    }
    std::uint64_t id = 1;
    ASSERT_SUCCESS(miopenGetSolverIdByName("NoSuchSolver", &id));
    EXPECT_EQ(id, 0U);
}

/// Every entry point that takes buffers, on arguments that a test has spoilt.
void expect_refused(const ConvolutionCalls& calls, std::string_view cause) {
    SCOPED_TRACE(cause);
    constexpr std::uint64_t general_solver = 1;
    int count = -1;
    miopenConvAlgoPerf_t result{};
    EXPECT_TRUE(fails_with(miopenStatusBadParm, cause, [&] { return calls.convolve(); }));
    EXPECT_TRUE(
        fails_with(miopenStatusBadParm, cause, [&] { return calls.immediate(general_solver); }));
    EXPECT_TRUE(
        fails_with(miopenStatusBadParm, cause, [&] { return calls.find(1, &count, &result); }));
    EXPECT_EQ(count, -1);
}

/// The same for every entry point, since all take the descriptors.
void expect_refused_everywhere(const ConvolutionCalls& calls, std::string_view cause) {
    expect_refused(calls, cause);
    std::size_t answer = 7;
    miopenConvSolution_t solution{};
    for (const std::function<miopenStatus_t()>& call : std::vector<std::function<miopenStatus_t()>>{
             [&] { return calls.query_workspace(&answer); },
             [&] { return calls.count_solutions(&answer); },
             [&] { return calls.list_solutions(1, &answer, &solution); },
             [&] { return calls.query_workspace(1, &answer); },
             [&] { return calls.compile(1); },
         }) {
        EXPECT_TRUE(fails_with(miopenStatusBadParm, cause, call));
    }
    EXPECT_EQ(answer, 7U);
}

TEST_P(Choosing, ANullArgumentIsNamedAndNothingIsWritten) {
    for_each_trial([](const Trial& trial, const ConvolutionCalls& good) {
        ConvolutionCalls calls = good;
        calls.handle = nullptr;
        expect_refused_everywhere(calls, "handle is null");
        calls = good;
        calls.descriptor = nullptr;
        expect_refused_everywhere(calls, "convDesc is null");
        for (const auto& [tensor, name] :
             {std::pair{&calls.x, "x"}, {&calls.w, "w"}, {&calls.y, "y"}}) {
            calls = good;
            tensor->data = nullptr;
            expect_refused(calls, fmt::format("the buffer of {} is null", name));
            calls = good;
            tensor->shape = nullptr;
            expect_refused_everywhere(calls, fmt::format("the descriptor of {} is null", name));
        }
        EXPECT_TRUE(trial.output().is_unchanged());
    });
}

TEST_P(Choosing, AnInconsistentArgumentIsNamedAndNothingIsWritten) {
    for_each_trial([](const Trial& trial, const ConvolutionCalls& good) {
        const auto with_y = [&](miopenDataType_t type, const Lengths& lengths, const char* cause) {
            const support::TensorDescriptor shape(reference::packed(type, lengths));
            ConvolutionCalls calls = good;
            calls.y.shape = shape;
            expect_refused_everywhere(calls, cause);
        };
        const Lengths& right = trial[Trial::y].description.lengths;
        with_y(miopenHalf, right, "y is fp16");
        with_y(miopenFloat, {right[0], right[1], right[2] + 1, right[3]}, "y has the lengths");
        with_y(miopenFloat, {right[0] + 1, right[1], right[2], right[3]}, "y has the lengths");
        with_y(miopenFloat, {right[0], right[1]}, "y has the lengths");
        EXPECT_TRUE(trial.output().is_unchanged());
    });
}

TEST_P(Choosing, ABadCountFactorOrIdIsNamed) {
    const Trial trial(handle, ordinary);
    const ConvolutionCalls calls = trial.calls();
    const auto refuses = [](std::string_view cause, const std::function<miopenStatus_t()>& call) {
        return fails_with(miopenStatusBadParm, cause, call);
    };
    int count = 0;
    std::size_t listed = 0;
    miopenConvAlgoPerf_t result{};
    EXPECT_TRUE(refuses("requestAlgoCount is 0", [&] { return calls.find(0, &count, &result); }));
    EXPECT_TRUE(refuses("returnedAlgoCount", [&] { return calls.find(1, nullptr, &result); }));
    EXPECT_TRUE(refuses("perfResults is null", [&] { return calls.find(1, &count, nullptr); }));
    EXPECT_TRUE(refuses("alpha is null", [&] { return calls.convolve(0, {}, nullptr, &zero); }));
    EXPECT_TRUE(refuses("beta is null", [&] { return calls.convolve(0, {}, &one, nullptr); }));
    EXPECT_TRUE(refuses("workSpaceSize is null", [&] { return calls.query_workspace(nullptr); }));
    EXPECT_TRUE(refuses("solutionCount is null", [&] { return calls.count_solutions(nullptr); }));
    EXPECT_TRUE(refuses("solutions is", [&] { return calls.list_solutions(1, &listed, nullptr); }));
    EXPECT_TRUE(refuses("9999", [&] { return calls.immediate(9999); }));
    EXPECT_TRUE(refuses("9999", [&] { return calls.compile(9999); }));
    EXPECT_TRUE(trial.output().is_unchanged());
}

TEST_P(Choosing, Int8HasNoGradients) {
    const ConvolutionCase bytes{.x = {1, 4, 3, 3}, .w = {4, 4, 1, 1}, .type = miopenInt8};
    expect_refused_everywhere(Trial(handle, bytes, Direction::backward_weights).calls(),
                              "no gradients");
}

TANDEM_SUITE(Smoke, Choosing);

}  // namespace
}  // namespace tandem::test

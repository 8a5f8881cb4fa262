// Random convolutions, each with every solver that applies. A test is one family of them, so that
// shards of the corpus build different programs.
//
// A program takes as long to build as a hundred small problems take to check. Solvers tell which
// programs a problem needs without building any, so once a test has used up its allowance of them,
// it passes over the problems that would need more. Sizes stay free, being arguments.
// Some depthwise and narrow programs are specialised on so much that few problems would be left.
// They have an allowance of their own, past which only their solvers are passed over.
//
// TANDEM_TEST_SEED sets the first seed, TANDEM_TEST_PROBLEMS the number of problems in each test,
// and TANDEM_TEST_PROGRAMS its allowance.
#include <cstdlib>
#include <functional>
#include <iostream>
#include <set>

#include <fmt/ranges.h>

#include "core/api/handle.hpp"
#include "tests/harness/imposition.hpp"
#include "tests/ops/convolution/random_cases.hpp"
#include "tests/ops/convolution/trial.hpp"

namespace tandem::test {
namespace {

constexpr miopenTensorLayout_t nchw = miopenTensorNCHW;
constexpr miopenTensorLayout_t nhwc = miopenTensorNHWC;
constexpr Fusion everything{.bias = true,
                            .residual = true,
                            .batch_norm = miopenBNSpatial,
                            .activation = {{miopenActivationLEAKYRELU, 0.25}}};

const std::vector<ConvolutionCase> quick_families{
    {.name = "fp32_nchw", .layouts = {nchw}},
    {.name = "fp16_nhwc", .type = miopenHalf, .layouts = {nhwc}},
};

// clang-format off
const std::vector<ConvolutionCase> families{
    {.name = "fp32_nchw", .layouts = {nchw}},
    {.name = "fp32_nhwc", .layouts = {nhwc}},
    {.name = "fp32_nchw_fused", .layouts = {nchw}, .fusion = bias_relu},
    {.name = "fp32_nhwc_fused", .layouts = {nhwc}, .beta = 1, .fusion = everything},
    {.name = "fp32_mixed_blended", .layouts = {}, .beta = 1},
    {.name = "tf32_nhwc", .layouts = {nhwc}, .allows_tf32 = true},
    {.name = "fp16_nchw", .type = miopenHalf, .layouts = {nchw}},
    {.name = "fp16_nhwc", .type = miopenHalf, .layouts = {nhwc}},
    {.name = "fp16_nhwc_blended", .type = miopenHalf, .layouts = {nhwc}, .beta = 1},
    {.name = "fp16_nhwc_fused", .type = miopenHalf, .layouts = {nhwc}, .fusion = bias_relu},
    {.name = "fp16_nhwc_residual", .type = miopenHalf, .layouts = {nhwc}, .fusion = residual_relu},
    {.name = "fp16_mixed", .type = miopenHalf, .layouts = {}},
    {.name = "bf16_nhwc", .type = miopenBFloat16, .layouts = {nhwc}},
    {.name = "bf16_nhwc_fused", .type = miopenBFloat16, .layouts = {nhwc}, .beta = 1, .fusion = everything},
    {.name = "fp64_mixed_blended", .type = miopenDouble, .layouts = {}, .beta = 1},
    {.name = "int8_mixed", .type = miopenInt8, .layouts = {}},
    {.name = "bf16_nchw_fused", .type = miopenBFloat16, .layouts = {nchw}, .fusion = bias_relu},
    {.name = "tf32_nchw", .layouts = {nchw}, .allows_tf32 = true},
    // On Hopper the other directions' packing kernels would use up the allowance before these.
    {.name = "fp16_nchw_weights", .type = miopenHalf, .layouts = {nchw}, .directions = {Direction::backward_weights}},
};
// clang-format on

std::uint64_t setting(const char* variable, std::uint64_t fallback) {
    const char* text = std::getenv(variable);
    return text != nullptr ? std::stoull(text) : fallback;
}

class ProgramAllowance {
public:
    explicit ProgramAllowance(std::size_t most) : most_(most) {}

    /// Adds the programs of all these candidates, or of none. Half of the allowance is kept for
    /// solvers that have not yet had this `role`, which the common kinds of problem would crowd
    /// out.
    bool admit(std::span<const Candidate> candidates, std::string_view role) {
        std::set<std::string> programs;
        std::set<std::pair<SolverId, std::string_view>> roles;
        for (const Candidate& candidate : candidates) {
            const std::pair played{candidate.solver->id, role};
            if (!roles_.contains(played)) roles.insert(played);
            for (const Launch& launch : candidate.plan.launches) {
                std::string name = name_of(launch.program);
                if (!programs_.contains(name)) programs.insert(std::move(name));
            }
        }
        const std::size_t limit = roles.empty() ? most_ / 2 : most_;
        const bool exceeds = programs_.size() + programs.size() > limit;
        if (exceeds && !programs.empty() && !programs_.empty()) return false;
        programs_.merge(programs);
        roles_.merge(roles);
        return true;
    }

private:
    static std::string name_of(const ProgramSpec& program) {
        std::string name(program.file);
        for (const auto& [macro, value] : program.definitions) name += ' ' + std::to_string(value);
        return name;
    }

    std::size_t most_;
    std::set<std::string> programs_;
    std::set<std::pair<SolverId, std::string_view>> roles_;
};

struct Allowances {
    explicit Allowances(std::size_t most) : usual(most), of_specialised(most / 3) {}

    static bool is_specialised(const Candidate& candidate) {
        const std::string_view file = candidate.plan.launches.front().program.file;
        return file.find("/patch/") != std::string::npos ||
               file.find("/depthwise_nchw/") != std::string::npos;
    }

    ProgramAllowance& of(const Candidate& candidate) {
        return is_specialised(candidate) ? of_specialised : usual;
    }

    ProgramAllowance usual;
    ProgramAllowance of_specialised;
};

/// Small integers, random reals, and one kind of hard data that the seed picks.
std::vector<Values> usual_values(const ConvolutionCase& drawn, std::uint64_t seed) {
    const std::vector<Data> kinds = kinds_of_data(drawn);
    std::vector<Values> values(kinds.begin(), kinds.end());
    const std::size_t count = reference::all_hardships.size();
    if (drawn.type != miopenInt8) {
        values.emplace_back(HardData{reference::all_hardships[seed % count], seed / count % 2 == 1,
                                     seed / count / 2});
    }
    return values;
}

/// Seeds that are multiples of 3 give just one such value.
std::vector<Values> one_non_finite_value(const ConvolutionCase& /*drawn*/, std::uint64_t seed) {
    return {HardData{reference::Hardship::non_finite, seed % 4 == 0, 3 * seed}};
}

struct Effort {
    std::uint64_t problems;
    std::size_t programs;
    bool in_all_directions = false;  ///< Otherwise in one that is drawn with the problem.
    std::vector<Values> (*values)(const ConvolutionCase&, std::uint64_t) = usual_values;
};

class RandomCases : public ConvolutionTest {
protected:
    void check_family(const Effort& effort) {
        // Each family on each backend has seeds of its own.
        const auto family = std::ranges::find(families, given().name, &ConvolutionCase::name);
        const std::uint64_t series = (family - families.begin()) * 2 + handle.device().backend;
        const std::uint64_t first = setting("TANDEM_TEST_SEED", series * max_draws);
        const std::uint64_t problems = setting("TANDEM_TEST_PROBLEMS", effort.problems);
        Allowances allowance(setting("TANDEM_TEST_PROGRAMS", effort.programs));

        std::uint64_t checked = 0;
        for (std::uint64_t seed = first; checked < problems && !HasFailure(); ++seed) {
            ASSERT_LT(seed - first, max_draws) << "too few problems fit the allowance of programs";
            ConvolutionCase drawn = random_case(given(), seed);
            if (effort.in_all_directions) drawn.directions = all_directions;
            const Runs runs = runs_for(drawn, seed, allowance, problems == 1);
            if (runs.empty()) continue;
            SCOPED_TRACE(testing::Message() << drawn << "\nTo run it again: " << command(seed));
            for (const Values& values : effort.values(drawn, seed))
                EXPECT_NO_THROW(check_runs(drawn, values, runs));
            ++checked;
            if (checked % 500 == 0 || checked == problems) {
                std::cout << fmt::format("{} problems up to seed {}; runs: {}", checked, seed,
                                         runs_by_solver_)
                          << '\n'
                          << std::flush;
            }
        }
    }

private:
    using Runs = std::map<Direction, std::vector<SolverChoice>>;

    static constexpr std::uint64_t max_draws = 1'000'000;

    /// Every solver in its best guess and in one other configuration, or in all. None, if the best
    /// guesses exceed the allowance.
    Runs runs_for(const ConvolutionCase& drawn, std::uint64_t seed, Allowances& allowance,
                  bool takes_all) {
        const DeviceFacts& device = api::handle_of(handle).queue().device();
        Allowances after = allowance;
        Runs runs;
        for (const Direction direction : drawn.directions) {
            const convolution::Problem problem = drawn.problem(direction);
            Shortlist shortlist = Shortlist::guess(problem, device);
            std::vector<Candidate> guesses = std::move(shortlist.candidates);
            const auto specialised =
                std::ranges::stable_partition(guesses, std::not_fn(Allowances::is_specialised));
            const std::string_view role = name_of(problem.direction);
            if (!after.usual.admit({guesses.begin(), specialised.begin()}, role)) return {};

            for (const Candidate& best : guesses) {
                if (!takes_all && !after.of(best).admit({&best, 1}, role)) continue;
                runs[direction].push_back({best.solver->id, 0});
                const int others = best.config_count - 1;
                for (int tried = 0; tried < others; ++tried) {
                    const int config = 1 + static_cast<int>((seed + tried) % others);
                    const Candidate other = Candidate::of(*best.solver, problem, device, config);
                    if (!takes_all && !after.of(other).admit({&other, 1}, "other configuration"))
                        continue;
                    runs[direction].push_back({best.solver->id, config});
                    if (!takes_all) break;
                }
            }
        }
        allowance = std::move(after);
        return runs;
    }

    void check_runs(const ConvolutionCase& drawn, const Values& values, const Runs& runs) {
        const auto* hard = std::get_if<HardData>(&values);
        SCOPED_TRACE(hard != nullptr ? testing::PrintToString(*hard) : "ordinary data");
        for (const auto& [direction, choices] : runs) {
            const Trial trial(handle, drawn, direction, values);
            for (const SolverChoice& choice : choices) {
                const Imposition imposition(handle, choice);
                trial.run();
                EXPECT_TRUE(trial.is_right()) << "in configuration " << choice.config_index;
                ++runs_by_solver_[support::solver_name(handle.last_solver())];
            }
        }
    }

    static std::string command(std::uint64_t seed) {
        const testing::TestInfo& test = *testing::UnitTest::GetInstance()->current_test_info();
        return fmt::format("TANDEM_TEST_SEED={} TANDEM_TEST_PROBLEMS=1 {} --gtest_filter={}.{}",
                           seed, testing::internal::GetArgvs().front(), test.test_suite_name(),
                           test.name());
    }

    std::map<std::string, int> runs_by_solver_;
};

class RandomConvolution : public RandomCases {};
TEST_P(RandomConvolution, MatchesReference) {
    check_family({.problems = 20, .programs = 8});
}
TANDEM_CASES(Smoke, RandomConvolution, quick_families);

/// On a GPU that both backends reach, these are over 10,000 different problems.
class ManyRandomConvolutions : public RandomCases {};
TEST_P(ManyRandomConvolutions, MatchReference) {
    check_family({.problems = 320, .programs = 36});
}
TANDEM_CASES(Full, ManyRandomConvolutions, families);

std::vector<ConvolutionCase> plain_families() {
    std::vector<ConvolutionCase> plain;
    std::ranges::copy_if(families, std::back_inserter(plain), [](const ConvolutionCase& family) {
        return family.name.ends_with("nchw") || family.name.ends_with("nhwc");
    });
    return plain;
}

/// On such a GPU, these are over 5,000 problems.
class RandomNonFiniteConvolutions : public RandomCases {};
TEST_P(RandomNonFiniteConvolutions, HaveThePlainFormulasPattern) {
    check_family({.problems = 360,
                  .programs = 64,
                  .in_all_directions = true,
                  .values = one_non_finite_value});
}
TANDEM_CASES(Full, RandomNonFiniteConvolutions, plain_families());

}  // namespace
}  // namespace tandem::test

// The tuner's judgement, on a made-up operator whose solvers can be told to be slow or wrong.
// The clock counts launches, so that no verdict depends on how busy the machine is.
#include <set>

#include "core/api/handle.hpp"
#include "core/solver/inspector.hpp"
#include "core/solver/tuning/record.hpp"
#include "tests/harness/on_device.hpp"
#include "tests/tools/shell.hpp"
#include "tests/tuning/spy.hpp"
#include "tests/tuning/surroundings.hpp"

namespace tandem::test {
namespace {

#include "kernels_cl/portable/inspect.h"

/// A way to fill a tensor with the random values of seed 0.
struct Way {
    int launches = 1;
    int seed = 0;
    int elements_skipped = 0;
    int needs_workspace = 0;
};

constexpr Way fast;
constexpr Way slow{.launches = 3};
constexpr Way wrong{.seed = 1};
constexpr Way incomplete{.elements_skipped = 1};

Config config_of(Way way) {
    return {way.launches, way.seed, way.elements_skipped, way.needs_workspace};
}

struct Filling final : Problem {
    Filling(std::vector<Way> first, std::vector<Way> second)
        : ways{std::move(first), std::move(second), {fast}} {}

    [[nodiscard]] std::span<const Solver* const> solvers() const override;
    [[nodiscard]] bool is_deterministic() const override { return deterministic; }
    void describe(Key& key) const override { key.operation("filling"); }
    [[nodiscard]] std::vector<Operand> operands() const override {
        return {{0, "y", Tensor::packed(miopenFloat, {count}), Access::write}};
    }

    /// Its faults show only at its full size, where the self-check cannot see them.
    [[nodiscard]] std::unique_ptr<Problem> resized(const Extents& /*lengths*/) const override {
        return std::make_unique<Filling>(std::vector{fast}, std::vector{fast});
    }

    static constexpr int64_t count = 500;
    std::array<std::vector<Way>, 3> ways;
    bool deterministic = false;
    std::function<void()> on_planning = [] {};
};

template <int index>
struct Filler {
    static Refusal refusal(const Filling& /*problem*/, const DeviceFacts& /*device*/) { return {}; }
    static bool suits(const Filling& /*problem*/, const DeviceFacts& /*device*/) {
        return index == 0;
    }
    static std::vector<Way> configs(const Filling& problem, const DeviceFacts& /*device*/) {
        return problem.ways[index];
    }
    static Plan plan(const Filling& problem, const DeviceFacts& device, const Way& way) {
        problem.on_planning();
        const InspectedTensor row{.count = Filling::count - way.elements_skipped,
                                  .type = miopenFloat};
        const Launch launch{.program = Inspector::program(device, miopenFloat),
                            .kernel = "fill",
                            .grid = {Inspector::group_size(device)},
                            .arguments = {BufferArgument{0}, constant(row), constant(way.seed),
                                          constant(1.0F), constant(1.0F)}};
        Plan plan{.launches = std::vector(way.launches, launch)};
        plan.reserve(way.needs_workspace * (Plan::max_scratch_bytes + 1));
        return plan;
    }
};

constexpr Solver first_solver = make_solver<Filler<0>>({1, "First"});
constexpr Solver second_solver = make_solver<Filler<1>>({2, "Second"});
constexpr Solver general_solver = make_solver<Filler<2>>({3, "General"});

std::span<const Solver* const> Filling::solvers() const {
    static constexpr std::array all{&first_solver, &second_solver, &general_solver};
    return all;
}

class Tuner : public DeviceTest {
protected:
    /// The self-check is made first, so that its launches are not counted.
    Tuner() {
        spy.clock_counts_launches = true;
        selector().prepare(tunable);
        spy.reopen();
    }

    Selector& selector() { return api::handle_of(handle).selector(); }

    const Candidate& best_after_search(const Filling& problem) {
        return selector().find(problem, {}, {.tunes = true}).candidates.front();
    }

    /// As a new handle sees it, which knows only what is on disk.
    const Candidate& best_stored(const Filling& problem) {
        spy.reopen();
        return selector().shortlist(problem).candidates.front();
    }

    std::ptrdiff_t timed_in(miopenConvolutionFindMode_t mode) {
        return std::ranges::count_if(selector().find(tunable, {}, {.mode = mode}).candidates,
                                     &Candidate::has_time);
    }

    Spy spy{handle};
    const Filling tunable{{slow, fast}, {slow}};
};

TEST_P(Tuner, KeepsTheFastestConfigurationThatIsRight) {
    constexpr Way middling{.launches = 2};
    const Filling problem({slow, wrong, incomplete, middling}, {slow});
    EXPECT_EQ(best_after_search(problem).config, config_of(middling));
    EXPECT_EQ(best_stored(problem).config, config_of(middling));
}

TEST_P(Tuner, RejectsAWrongFirstGuessForGood) {
    const Filling problem({wrong}, {slow});
    EXPECT_EQ(best_after_search(problem).solver, &second_solver);
    EXPECT_EQ(best_stored(problem).solver, &second_solver);
    EXPECT_EQ(selector().shortlist(problem).rejected(), std::vector{first_solver.id});
}

TEST_P(Tuner, KeepsARejectionThatAnotherHandleStored) {
    const Filling problem({wrong}, {slow});
    const support::Handle other(handle.device().name);
    Selector& unaware = api::handle_of(other).selector();
    unaware.shortlist(problem);
    best_after_search(problem);
    unaware.find(problem, {}, {.mode = miopenConvolutionFindModeNormal});
    EXPECT_EQ(best_stored(problem).solver, &second_solver);
}

TEST_P(Tuner, StopsAtEitherLimitWithTheBestGuessesTried) {
    for (const auto& [name, value] : {std::pair{"MIOPEN_DEBUG_TUNING_ITERATIONS_MAX", "1"},
                                      {"MIOPEN_TUNING_TIME_MS_MAX", "0"}}) {
        const Variable limit(name, value);
        ASSERT_SUCCESS(miopenSetTuningPolicy(handle, miopenTuningPolicyDbUpdate));
        const Candidate& best = best_after_search(tunable);
        EXPECT_EQ(best.config, config_of(slow)) << name;
        EXPECT_TRUE(best.is_tuned) << name;
    }
    EXPECT_EQ(best_after_search(tunable).config, config_of(fast));
}

// The time is looked at as each trial is planned, so no queue of builds can outlast the limit.
TEST_P(Tuner, FinishesEachTrialBeforeTheNextIfBuildsTakeTurns) {
    const bool has_lock = api::handle_of(handle).queue().device().architecture.starts_with("gfx") &&
                          handle.device().backend == tandemBackendHIP;
    const Variable threads("MIOPEN_COMPILE_PARALLEL_LEVEL", has_lock ? "16" : "1");
    Filling problem({{.launches = 4}, slow, {.launches = 2}, fast}, {slow});
    std::set<int> timings_so_far;
    problem.on_planning = [&] { timings_so_far.insert(spy.stop_clock.successes); };
    EXPECT_EQ(best_after_search(problem).config, config_of(fast));
    // The best guesses are planned together, and the other three one by one.
    EXPECT_GE(timings_so_far.size(), 4);
}

TEST_P(Tuner, TimesWhatTheFindModeAsksForAndNeverTheGeneralSolver) {
    EXPECT_EQ(timed_in(miopenConvolutionFindModeFast), 0);
    EXPECT_EQ(timed_in(miopenConvolutionFindModeDynamicHybrid), 1);
    EXPECT_EQ(timed_in(miopenConvolutionFindModeHybrid), 2);

    spy.reopen();
    const int timings = spy.stop_clock.successes;
    EXPECT_EQ(timed_in(miopenConvolutionFindModeFast), 2);
    EXPECT_EQ(timed_in(miopenConvolutionFindModeHybrid), 2);
    EXPECT_EQ(spy.stop_clock.successes, timings);
    EXPECT_EQ(timed_in(miopenConvolutionFindModeNormal), 2);
    EXPECT_GT(spy.stop_clock.successes, timings);
}

TEST_P(Tuner, LeavesADeterministicProblemToTheGuess) {
    best_after_search(tunable);
    Filling problem = tunable;
    problem.deterministic = true;
    EXPECT_EQ(best_stored(problem).config, config_of(slow));
    EXPECT_EQ(best_after_search(problem).solver, &first_solver);
    EXPECT_EQ(best_after_search(problem).config, config_of(slow));
}

TEST_P(Tuner, IgnoresAStoredConfigurationThatIsNoLongerOffered) {
    best_after_search(tunable);
    const Candidate& best = best_stored({{slow}, {slow}});
    EXPECT_EQ(best.config, config_of(slow));
    EXPECT_FALSE(best.is_tuned);
}

TEST_P(Tuner, RunsTheConfigurationThatASolutionNames) {
    const support::Buffer y(handle, Filling::count * sizeof(float));
    const auto launches_with = [&](const Config& config) {
        const int before = spy.launch.successes;
        selector().run(tunable, {.buffers = {y.get()}},
                       {.solver = first_solver.id, .config = &config});
        return spy.launch.successes - before;
    };
    EXPECT_EQ(launches_with(config_of(fast)), fast.launches);
    EXPECT_EQ(launches_with(config_of(wrong)), slow.launches);
}

TEST_P(Tuner, TriesASolversOtherConfigurationsBeforeTheNextSolver) {
    constexpr Way greedy{.needs_workspace = 1};
    const support::Buffer y(handle, Filling::count * sizeof(float));
    const int before = spy.launch.successes;
    selector().run(Filling({greedy, greedy, slow}, {fast}), {.buffers = {y.get()}});
    EXPECT_EQ(selector().latest_solver(), &first_solver);
    EXPECT_EQ(spy.launch.successes - before, slow.launches);

    spy.reopen();
    selector().run(Filling({greedy, greedy}, {fast}), {.buffers = {y.get()}});
    EXPECT_EQ(selector().latest_solver(), &second_solver);
}

TEST_P(Tuner, ReadsTheSystemsRecordsAndNeverDeletesThem) {
    best_after_search(tunable);
    std::filesystem::create_directories(own_folder() / "system");
    std::filesystem::rename(own_folder() / "tandem", own_folder() / "system/tandem");
    ASSERT_SUCCESS(miopenSetTuningPolicy(handle, miopenTuningPolicyDbClean));
    best_after_search(tunable);
    EXPECT_EQ(best_stored(tunable).config, config_of(fast));
}

TEST_P(Tuner, PrefersTheSystemsSearchToTheUsersTiming) {
    best_after_search(tunable);
    std::filesystem::rename(own_folder() / "tandem", own_folder() / "searched");
    spy.reopen();
    timed_in(miopenConvolutionFindModeNormal);
    EXPECT_EQ(record_files().size(), 1);
    std::filesystem::create_directories(own_folder() / "system");
    std::filesystem::rename(own_folder() / "searched", own_folder() / "system/tandem");
    EXPECT_EQ(best_stored(tunable).config, config_of(fast));
}

TEST_P(Tuner, SearchesAgainAfterASearchOfOtherSolvers) {
    api::handle_of(handle).settings().only_solvers = {second_solver.id};
    EXPECT_EQ(best_after_search(tunable).solver, &second_solver);
    spy.reopen();
    EXPECT_EQ(best_after_search(tunable).config, config_of(fast));
}

TEST_P(Tuner, ReplacesADamagedRecordButLeavesOneFromALaterVersion) {
    best_after_search(tunable);
    const std::filesystem::path file = record_files().at(0);
    std::string text = contents_of(file);
    overwrite(file, text.substr(0, text.size() / 2));
    EXPECT_FALSE(best_stored(tunable).is_tuned);
    best_after_search(tunable);
    EXPECT_TRUE(best_stored(tunable).is_tuned);

    text.replace(text.find("\"version\":1"), 11, "\"version\":2");
    overwrite(file, text);
    EXPECT_FALSE(best_stored(tunable).is_tuned);
    for (const auto policy : {miopenTuningPolicySearchDbUpdate, miopenTuningPolicyDbClean}) {
        ASSERT_SUCCESS(miopenSetTuningPolicy(handle, policy));
        best_after_search(tunable);
        EXPECT_EQ(contents_of(file), text);
    }
}

TEST_P(Tuner, StoresNothingDuringAWarmUp) {
    ASSERT_SUCCESS(miopenSetDebugFlag(miopenDebugIsWarmupOngoing, true));
    EXPECT_TRUE(best_after_search(tunable).is_tuned);
    ASSERT_SUCCESS(miopenSetDebugFlag(miopenDebugIsWarmupOngoing, false));
    EXPECT_TRUE(record_files().empty());
}

TEST_P(Tuner, ChecksTheWorkspaceThatAPlanUses) {
    constexpr Way greedy{.needs_workspace = 1};
    const Filling problem({greedy}, {fast});
    const std::size_t bytes = selector().shortlist(problem).workspace_bytes();
    const support::Buffer small(handle, 4096);
    const support::Buffer large(handle, bytes);
    const auto refusal = [&](const support::Buffer& y, const support::Buffer& workspace) {
        return refusal_of([&] {
            selector().run(
                problem,
                {.buffers = {y.get()}, .workspace = workspace.get(), .workspace_bytes = bytes});
        });
    };
    EXPECT_TRUE(holds(refusal(large, small), "the workspace needs"));
    EXPECT_TRUE(holds(refusal(large, large), "the workspace overlaps y"));
}

TANDEM_SUITE(Smoke, Tuner);

}  // namespace
}  // namespace tandem::test

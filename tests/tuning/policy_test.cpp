// The five tuning policies and the variables that remove solvers, through the C API.
#include <tandem/solvers.h>

#include "core/ops/registry.hpp"
#include "core/solver/tuning/record.hpp"
#include "tests/ops/convolution/trial.hpp"
#include "tests/tuning/spy.hpp"
#include "tests/tuning/surroundings.hpp"

namespace tandem::test {
namespace {

const ConvolutionCase small{.x = {2, 5, 9, 7}, .w = {7, 5, 3, 3}, .pads = {1}};

enum class Effect { none, searches, deletes };
using enum Effect;

struct PolicyCase {
    std::string name;
    miopenTuningPolicy_t policy;
    /// Without a record, and with one.
    std::array<Effect, 2> on_a_call;
    std::array<Effect, 2> on_request;
};

std::ostream& operator<<(std::ostream& stream, const PolicyCase& given) {
    return stream << given.name;
}

// The names are what MIOPEN_FIND_ENFORCE is set to.
const std::vector<PolicyCase> policies{
    {"none", miopenTuningPolicyNone, {none, none}, {searches, none}},
    {"Db_Update", miopenTuningPolicyDbUpdate, {none, none}, {searches, searches}},
    {"SEARCH", miopenTuningPolicySearch, {searches, none}, {searches, none}},
    {"search_db_update",
     miopenTuningPolicySearchDbUpdate,
     {searches, searches},
     {searches, searches}},
    {"DB_CLEAN", miopenTuningPolicyDbClean, {none, deletes}, {none, deletes}},
};

void request_search(const Trial& trial, miopenHandle_t handle) {
    int count = 0;
    miopenConvAlgoPerf_t best{};
    support::check(miopenFindConvolutionForwardAlgorithm(
        handle, trial[Trial::x].descriptor, trial[Trial::x].data(), trial[Trial::w].descriptor,
        trial[Trial::w].data(), trial.descriptor(), trial[Trial::y].descriptor,
        trial[Trial::y].data(), 1, &count, &best, nullptr, 0, true));
    EXPECT_EQ(count, 1);
}

std::optional<Record> stored_record() {
    const auto files = record_files();
    return files.empty() ? std::nullopt : Record::from_text(contents_of(files.front()));
}

class Policy : public CaseTest<PolicyCase> {
protected:
    /// Its times are ones that no search would find, so it shows whether it has been replaced.
    static constexpr float planted_time = 12345;

    void start_with_record(bool has_record) {
        ASSERT_SUCCESS(tandemClearCache(tandemCacheRecords));
        spy.reopen();
        if (!has_record) return;
        request_search(trial, handle);
        Record record = stored_record().value_or(Record{});
        for (Record::Result& result : record.results) result.milliseconds = planted_time;
        overwrite(record_files().at(0), record.to_text());
        spy.reopen();
    }

    void check(bool by_variable, bool has_record, bool requests) {
        SCOPED_TRACE(fmt::format("by variable {}, with a record {}, on request {}", by_variable,
                                 has_record, requests));
        start_with_record(has_record);
        const Variable enforce("MIOPEN_FIND_ENFORCE", by_variable ? given().name.c_str() : nullptr);
        if (!by_variable) support::check(miopenSetTuningPolicy(handle, given().policy));
        spy.buffers_filled = 0;
        if (requests) request_search(trial, handle);
        trial.run();
        EXPECT_TRUE(trial.is_right());

        const Effect effect =
            (requests ? given().on_request : given().on_a_call)[has_record ? 1 : 0];
        EXPECT_EQ(spy.buffers_filled > 0, effect == searches);
        const std::optional<Record> record = stored_record();
        EXPECT_EQ(record.has_value(), effect == searches || (has_record && effect == none));
        if (record) {
            EXPECT_TRUE(record->results.at(0).is_tuned);
            EXPECT_EQ(record->results.at(0).milliseconds == planted_time, effect == none);
        }

        spy.buffers_filled = 0;
        trial.run();
        EXPECT_EQ(spy.buffers_filled, 0) << "a second call searched again";
    }

    Variable limit{"MIOPEN_DEBUG_TUNING_ITERATIONS_MAX", "1"};
    Spy spy{handle};
    Trial trial{handle, small};
};

TEST_P(Policy, SearchesStoresAndDeletesAsItSays) {
    for (const bool by_variable : {false, true}) {
        for (const bool has_record : {false, true}) {
            for (const bool requests : {false, true}) check(by_variable, has_record, requests);
        }
    }
}

TANDEM_CASES(Smoke, Policy, policies);

class Switches : public DeviceTest {
protected:
    bool run_searches() {
        spy.buffers_filled = 0;
        trial.run();
        EXPECT_TRUE(trial.is_right());
        return spy.buffers_filled > 0;
    }

    Variable limit{"MIOPEN_DEBUG_TUNING_ITERATIONS_MAX", "1"};
    Spy spy{handle};
    Trial trial{handle, small};
};

TEST_P(Switches, ThePolicyReadsBackAndIsChecked) {
    const Variable enforce("MIOPEN_FIND_ENFORCE", "SEARCH");
    miopenTuningPolicy_t policy = miopenTuningPolicyDbClean;
    ASSERT_SUCCESS(miopenGetTuningPolicy(handle, &policy));
    EXPECT_EQ(policy, miopenTuningPolicyNone);
    ASSERT_SUCCESS(miopenSetTuningPolicy(handle, miopenTuningPolicyDbClean));
    for (const int number : {0, 6}) {
        EXPECT_TRUE(fails_with(miopenStatusBadParm, "is not a tuning policy", [&] {
            return miopenSetTuningPolicy(handle, std::bit_cast<miopenTuningPolicy_t>(number));
        }));
    }
    ASSERT_SUCCESS(miopenGetTuningPolicy(handle, &policy));
    EXPECT_EQ(policy, miopenTuningPolicyDbClean);
}

TEST_P(Switches, TheVariableIsReadAtEachCallAndYieldsToTheHandleAndTheDebugFlag) {
    EXPECT_FALSE(run_searches());
    const Variable enforce("MIOPEN_FIND_ENFORCE", "4");
    EXPECT_TRUE(run_searches());
    enforce.set("serch");
    EXPECT_FALSE(run_searches());

    enforce.set("Search_Db_Update");
    ASSERT_SUCCESS(miopenSetTuningPolicy(handle, miopenTuningPolicyDbUpdate));
    EXPECT_FALSE(run_searches());
    ASSERT_SUCCESS(miopenSetTuningPolicy(handle, miopenTuningPolicyNone));
    ASSERT_SUCCESS(miopenSetDebugFlag(miopenDebugFindEnforceDisable, true));
    EXPECT_FALSE(run_searches());
    ASSERT_SUCCESS(miopenSetDebugFlag(miopenDebugFindEnforceDisable, false));
    EXPECT_TRUE(run_searches());
}

TEST_P(Switches, AMalformedLimitFailsTheCall) {
    limit.set("five");
    ASSERT_SUCCESS(miopenSetTuningPolicy(handle, miopenTuningPolicySearch));
    EXPECT_TRUE(fails_with(miopenStatusInvalidValue, "MIOPEN_DEBUG_TUNING_ITERATIONS_MAX is 'five'",
                           [&] { return trial.calls().convolve(); }));
}

TEST_P(Switches, AMalformedCacheLimitFailsTheCallAndCostsNoSolver) {
    const std::uint64_t best = trial.calls().solutions().front().solution_id;
    {
        const Variable cap("TANDEM_CACHE_LIMIT_MB", "1G");
        EXPECT_TRUE(fails_with(miopenStatusInvalidValue, "TANDEM_CACHE_LIMIT_MB is '1G'",
                               [&] { return trial.calls().convolve(); }));
    }
    trial.run();
    EXPECT_EQ(handle.last_solver(), best);
}

TEST_P(Switches, TheHandleSaysHowItChose) {
    tandemChoice_t choice = tandemChoiceFixed;
    const auto ask = [&] { return tandemGetLastChoice(handle, &choice); };
    EXPECT_TRUE(fails_with(miopenStatusBadParm, "has not been given a problem", ask));
    trial.run();
    ASSERT_SUCCESS(ask());
    EXPECT_EQ(choice, tandemChoiceGuessed);
    ASSERT_SUCCESS(miopenSetTuningPolicy(handle, miopenTuningPolicySearch));
    trial.run();
    ASSERT_SUCCESS(ask());
    EXPECT_EQ(choice, tandemChoiceTuned);
}

TEST(Solvers, HaveIdsAndNamesOfTheirOwn) {
    for (const Solver* solver : all_solvers()) {
        EXPECT_EQ(find_solver(solver->id), solver) << solver->name;
        EXPECT_EQ(find_solver(solver->name), solver) << solver->name;
    }
}

TEST_P(Switches, OnlyTheNamedSolversAreOffered) {
    const auto all = trial.calls().solutions();
    const Variable only(
        "MIOPEN_DEBUG_FIND_ONLY_SOLVER",
        fmt::format("{};{}", support::solver_name(all.front().solution_id), all.back().solution_id)
            .c_str());
    spy.reopen();
    const auto offered = trial.calls().solutions();
    ASSERT_EQ(offered.size(), 2);
    EXPECT_EQ(offered[0].solution_id, all.front().solution_id);
    EXPECT_EQ(offered[1].solution_id, all.back().solution_id);

    only.set("ConvOfNoSuchName");
    miopenHandle_t other = nullptr;
    EXPECT_TRUE(fails_with(miopenStatusBadParm, "'ConvOfNoSuchName', which is no solver",
                           [&] { return tandemCreate(&other, handle.device().name); }));
    only.set(nullptr);
}

TEST_P(Switches, AlgorithmsCanBeSwitchedOffButForTheGeneralSolverUnderItsFlag) {
    const Variable gemm("MIOPEN_DEBUG_CONV_GEMM", "0");
    const Variable implicit_gemm("MIOPEN_DEBUG_CONV_IMPLICIT_GEMM", "off");
    const Variable winograd("MIOPEN_DEBUG_CONV_WINOGRAD", "False");
    const auto offered = trial.calls().solutions();
    for (const miopenConvSolution_t& solution : offered) {
        EXPECT_EQ(solution.algorithm, miopenConvolutionAlgoDirect);
    }

    const Variable direct("MIOPEN_DEBUG_CONV_DIRECT", "0");
    spy.reopen();
    EXPECT_TRUE(fails_with(miopenStatusNotImplemented, "MIOPEN_DEBUG_CONV_",
                           [&] { return trial.calls().convolve(); }));
    ASSERT_SUCCESS(miopenSetDebugFlag(miopenDebugAlwaysEnableConvDirectNaive, true));
    EXPECT_FALSE(run_searches());
    EXPECT_EQ(handle.last_solver(), offered.back().solution_id);
    ASSERT_SUCCESS(miopenSetDebugFlag(miopenDebugAlwaysEnableConvDirectNaive, false));
}

TEST_P(Switches, ASearchLeavesTheOutputThatACallBlendsWith) {
    ConvolutionCase blending = small;
    blending.beta = 1;
    const Trial blended(handle, blending);
    ASSERT_SUCCESS(miopenSetTuningPolicy(handle, miopenTuningPolicySearch));
    blended.run();
    EXPECT_GT(spy.buffers_filled, 0);
    EXPECT_TRUE(blended.is_right());
}

TANDEM_SUITE(Smoke, Switches);

}  // namespace
}  // namespace tandem::test

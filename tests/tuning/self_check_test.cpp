// Drivers that give wrong results or refuse launches, and what the library then does.
#include "core/api/handle.hpp"
#include "core/ops/registry.hpp"
#include "core/runtime/embedded_files.hpp"
#include "driver/check/cases.hpp"
#include "driver/operation.hpp"
#include "driver/workload.hpp"
#include "tests/ops/convolution/trial.hpp"
#include "tests/tools/shell.hpp"
#include "tests/tuning/spy.hpp"
#include "tests/tuning/surroundings.hpp"

namespace tandem::test {
namespace {

using Fault = Spy::Fault;

std::string warnings_of(const std::function<void()>& action) {
    testing::internal::CaptureStderr();
    try {
        action();
    } catch (const std::exception& error) {
        ADD_FAILURE() << error.what();
    }
    return testing::internal::GetCapturedStderr();
}

/// Keeps the verdicts on faulty kernels, and their binaries, from the other tests.
struct OwnCache {
    Variable folder{"MIOPEN_CUSTOM_CACHE_DIR", (own_folder() / "kernels").c_str()};

    static std::vector<std::filesystem::path> verdicts() {
        std::vector<std::filesystem::path> files = files_in(own_folder() / "kernels/tandem");
        std::erase_if(files, [](const auto& file) { return file.extension() != ".verdict"; });
        return files;
    }
};

class SelfCheck : public DeviceTest {
protected:
    /// Gives the warnings.
    std::string convolve() {
        std::string warnings = warnings_of([&] { trial.run(); });
        EXPECT_TRUE(trial.is_right());
        return warnings;
    }

    Trial trial{handle, {.x = {2, 5, 9, 7}, .w = {7, 5, 3, 3}, .pads = {1}}};
    OwnCache cache;
};

TEST_P(SelfCheck, FindsOneThreadThatIsSlightlyWrong) {
    const reference::Description shape = reference::packed(miopenFloat, {3, 100, 10, 10});
    const support::DeviceTensor x(handle, reference::filled(shape, 0));
    const support::DeviceTensor y(handle, shape);
    Spy spy(handle);
    api::handle_of(handle).settings().only_solvers = {find_solver("SoftmaxTuned")->id,
                                                      find_solver("SoftmaxGeneral")->id};
    spy.miscompile = [](std::string& source) {
        const bool is_tuned = source.find("#define TYPE ") < source.find("#line");
        if (!is_tuned) return;
        const std::size_t scalars = source.find("const Blend", source.find("softmax_forward("));
        source.insert(source.find('{', scalars) + 1,
                      "if (group_id(0) == 0 && local_id() == 0) scalars.alpha *= 1.002f;");
        source.erase(scalars, std::strlen("const"));
    };
    const std::string warnings = warnings_of([&] {
        const float one = 1;
        const float zero = 0;
        support::check(miopenSoftmaxForward_V2(handle, &one, x.descriptor, x.data(), &zero,
                                               y.descriptor, y.data(), MIOPEN_SOFTMAX_ACCURATE,
                                               MIOPEN_SOFTMAX_MODE_CHANNEL));
    });
    EXPECT_TRUE(holds(
        warnings,
        "softmax_forward (kernels_cl/portable/softmax.cl): this driver gives a wrong result"));
    for (const double value : y.read().values) ASSERT_NEAR(value, 0.01, 1e-8);
}

TEST_P(SelfCheck, RunsOnceForACacheAndAgainIfItsVerdictIsDamaged) {
    const auto launches_of_a_new_process = [&] {
        const Spy spy(handle);
        EXPECT_EQ(convolve(), "");
        return spy.launch.successes.load();
    };
    const int with_check = launches_of_a_new_process();
    ASSERT_EQ(OwnCache::verdicts().size(), 1);
    EXPECT_LT(launches_of_a_new_process(), with_check);
    overwrite(OwnCache::verdicts().front(), "tandem verdict 1\n");
    EXPECT_EQ(launches_of_a_new_process(), with_check);
}

TEST_P(SelfCheck, LeavesOnlyTheGeneralSolverIfAllElseIsRefused) {
    Spy spy(handle);
    spy.fault_of = [](const Launch& launch) {
        return launch.kernel == "convolve_general" && launch.grid.group_size <= 8 ? Fault::none
                                                                                  : Fault::refuses;
    };
    EXPECT_TRUE(holds(convolve(), "injected"));
    EXPECT_EQ(support::solver_name(handle.last_solver()), "ConvGeneral");
    EXPECT_EQ(convolve(), "");
    EXPECT_TRUE(OwnCache::verdicts().empty());
}

TEST_P(SelfCheck, GivesAStatusIfEveryLaunchIsRefused) {
    Spy spy(handle);
    support::check(tandemSetOnlySolver(handle, find_solver("ConvGeneral")->id));
    spy.fault_of = [](const Launch&) { return Fault::refuses; };
    EXPECT_TRUE(fails_with(miopenStatusUnsupportedOp, "injected",
                           [&] { return trial.calls().convolve(); }));
    EXPECT_TRUE(trial.output().is_unchanged());
}

TEST_P(SelfCheck, NoPlanNeedsMoreThanTheLargestBuffer) {
    const Spy spy(handle, [](DeviceFacts& device) { device.largest_buffer_bytes = 256; });
    Trial gradient{handle, {.x = {64, 8, 28, 28}, .w = {8, 8, 3, 3}}, Direction::backward_weights};
    EXPECT_FALSE(gradient.calls().solutions().empty());
    const Shortlist& list = *api::handle_of(handle).selector().latest_shortlist();
    for (const Candidate& each : list.candidates) EXPECT_LE(each.plan.temporary_bytes, 256);
    EXPECT_TRUE(std::ranges::any_of(list.refused, [](const Refused& refused) {
        return refused.reason.ends_with("the device's largest buffer");
    }));
}

TANDEM_SUITE(Smoke, SelfCheck);

class Peak : public DeviceTest {};

TEST_P(Peak, IsTheKernelsOperationsOverItsTime) {
    Spy spy(handle, [](DeviceFacts& device) {
        device.is_gpu = true;
        device.compute_units = 1;
        device.max_group_size = 1;
    });
    spy.clock_counts_launches = true;
    double peak = 0;
    ASSERT_SUCCESS(tandemMeasurePeak(handle, &peak));
    // 32 groups make 256 steps of 192 multiply-adds in the clock's microsecond.
    EXPECT_NEAR(peak, 2.0 * 32 * 256 * 192 / 1e-6, 1e7);
    EXPECT_TRUE(fails_with(miopenStatusBadParm, "operationsPerSecond",
                           [&] { return tandemMeasurePeak(handle, nullptr); }));
}

TANDEM_SUITE(Smoke, Peak);

/// A fault on one path of a kernel, and commands of which only the last need take that path.
struct Plant {
    std::string_view name;
    std::string_view right_text;
    std::string_view wrong_text;
    std::string workload;
};

std::ostream& operator<<(std::ostream& stream, const Plant& plant) {
    return stream << plant.name;
}

class PlantedFault : public CaseTest<Plant> {};

TEST_P(PlantedFault, CostsAWarningAndNotTheResult) {
    ASSERT_TRUE(std::ranges::any_of(embedded_files(), [&](const EmbeddedFile& file) {
        return file.text.find(given().right_text) != std::string_view::npos;
    })) << "no kernel has the text";
    const OwnCache cache;
    Spy spy(handle);
    std::atomic<bool> was_planted = false;
    spy.miscompile = [&](std::string& source) {
        const std::size_t place = source.find(given().right_text);
        if (place == std::string::npos || source.find("#define TYPE ") > source.find("#line"))
            return;
        source.replace(place, given().right_text.size(), given().wrong_text);
        was_planted = true;
    };
    const std::string warnings = warnings_of([&] {
        for (const auto& problem : driver::parse_workload(given().workload, "", {}).problems) {
            for (const driver::Check& output :
                 driver::run_once(handle, problem.command)->verify()) {
                EXPECT_TRUE(output.comparison.passed()) << output.comparison.message;
            }
        }
    });
    if (!was_planted) GTEST_SKIP() << "the kernel is not for this device";
    EXPECT_TRUE(holds(warnings, "this driver gives a wrong result"));
}

const std::vector<Plant> plants{
    {"later_chunks_of_k", "if (!step.is_first) add_spilled(tile, vectors, spilled);", "",
     "conv -n 2 -c 8 -H 14 -W 14 -k 64 -y 1 -x 1 -F 1 -I NHWC -f NHWC -O NHWC\n"
     "conv -n 4 -c 1024 -H 14 -W 14 -k 256 -y 1 -x 1 -F 1 -I NHWC -f NHWC -O NHWC"},
    // A CPU's own solver takes the first command, but not the second.
    {"long_product", "output, offset, partial.value);", "output, offset, 2 * partial.value);",
     "reduce -D 64,1000 -R 1 -O 1\n"
     "reduce -D 10,8,10,8,10 -R 0,2,4 -O 1"},
    {"saved_gates", "  gates[gate]);", "  2 * gates[gate]);",
     "rnn -m lstm -k 3 -n 132 -W 64 -H 128 -b 1"},
};
TANDEM_CASES(Full, PlantedFault, plants);

struct TunedSolver {
    std::string_view name;
};

std::ostream& operator<<(std::ostream& stream, const TunedSolver& solver) {
    return stream << solver.name;
}

/// Each of a solver's kernels in turn does nothing, in each of the cases of `tandem check`.
class SkippedKernel : public CaseTest<TunedSolver> {
protected:
    /// Those that the general solver does not share; none if the solver does not apply.
    Plan::Kernels own_kernels(const driver::Command& pass) {
        reopen(handle);
        Plan::Kernels kernels;
        api::Handle& inner = api::handle_of(handle);
        inner.selector().set_override([&](const Problem& problem, const Call&) {
            const DeviceFacts& device = inner.queue().device();
            if (std::ranges::count(problem.solvers(), &solver_) == 0)
                return std::optional<Candidate>();
            Candidate general = Candidate::of(*problem.solvers().back(), problem, device);
            if (solver_.refusal(problem, device).empty()) {
                kernels = Candidate::of(solver_, problem, device).plan.kernels();
            }
            const Plan::Kernels shared = general.plan.kernels();
            std::erase_if(kernels,
                          [&](const auto& each) { return std::ranges::count(shared, each) > 0; });
            general_ = general.solver->id;
            return std::optional(std::move(general));
        });
        driver::run_once(handle, pass);
        inner.selector().set_override(nullptr);
        return kernels;
    }

    std::string run_skipping(const driver::Command& pass, const Plan::Kernels::value_type& kernel) {
        const OwnCache cache;
        for (const auto& file : OwnCache::verdicts()) std::filesystem::remove(file);
        Spy spy(handle);
        api::handle_of(handle).settings().only_solvers = {solver_.id, general_};
        spy.fault_of = [&](const Launch& launch) {
            return std::pair(launch.program, launch.kernel) == kernel ? Fault::skips : Fault::none;
        };
        return warnings_of([&] {
            for (const driver::Check& output : driver::run_once(handle, pass)->verify()) {
                EXPECT_TRUE(output.comparison.passed()) << output.comparison.message;
            }
        });
    }

private:
    const Solver& solver_ = *find_solver(given().name);
    SolverId general_ = 0;
};

TEST_P(SkippedKernel, CostsAWarningAndNotTheResult) {
    bool applies = false;
    for (const driver::Command& pass : driver::check::cases_of(given().name)) {
        for (const auto& kernel : own_kernels(pass)) {
            SCOPED_TRACE(
                fmt::format("{}: {} of {}", pass.spelling(), kernel.second, kernel.first.text()));
            const std::string warnings = run_skipping(pass, kernel);
            EXPECT_TRUE(holds(warnings, fmt::format("{} ({})", kernel.second, kernel.first.file)));
            applies = true;
        }
    }
    if (!applies) GTEST_SKIP() << "the solver is not for this device";
}

std::vector<TunedSolver> tuned_solvers() {
    std::vector<TunedSolver> solvers;
    for (const std::string_view name : driver::check::checked_solvers()) {
        // CLBlast comes after the general solver until it has been timed.
        if (!name.ends_with("General") && name != "ConvClblastGemm") solvers.push_back({name});
    }
    return solvers;
}

const std::vector<TunedSolver> quick_solvers{{"LayerNormTuned"}};
TANDEM_CASES(Smoke, SkippedKernel, quick_solvers);
TANDEM_CASES(Full, SkippedKernel, tuned_solvers());

}  // namespace
}  // namespace tandem::test

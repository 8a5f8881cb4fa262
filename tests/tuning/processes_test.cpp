// What needs processes of its own: folders that they share or cannot write, and variables that are
// read once. The `tandem` program is the client, and fails if a result is wrong.
#include <map>
#include <set>

#include <fmt/core.h>

#include "core/api/handle.hpp"
#include "core/ops/registry.hpp"
#include "core/solver/tuning/record.hpp"
#include "tests/harness/on_device.hpp"
#include "tests/tools/shell.hpp"
#include "tests/tuning/surroundings.hpp"

namespace tandem::test {
namespace {

constexpr std::string_view convolve = "tandem conv -n 1 -c 3 -H 8 -W 8 -k 8 -y 3 -x 3 -F 1 -i 1";

#if __has_include(<clblast_c.h>)
constexpr bool is_built_for_clblast = true;
#else
constexpr bool is_built_for_clblast = false;
#endif

std::vector<std::string> lines_with(const std::string& text, std::string_view part) {
    std::vector<std::string> found;
    std::istringstream lines(text);
    for (std::string line; std::getline(lines, line);) {
        if (const std::size_t at = line.find(part); at != std::string::npos) {
            found.push_back(line.substr(at + part.size()));
        }
    }
    return found;
}

/// A path from the test program's folder.
std::string built(const std::string& path) {
    return std::filesystem::path(data_path("../" + path)).lexically_normal();
}

class OnDeviceInShell : public InShell {
protected:
    explicit OnDeviceInShell(const Device& device)
        : device_("TANDEM_DEVICE", device.name.c_str()) {}

    /// Runs a line that must succeed, and gives what it wrote to stderr.
    [[nodiscard]] std::string log_of(std::string_view variables,
                                     std::string_view command = convolve) const {
        const Outcome outcome = run(fmt::format("export MIOPEN_USER_DB_PATH='{}'; {} {}",
                                                own_folder().string(), variables, command));
        EXPECT_EQ(outcome.status, 0) << variables << command << '\n' << outcome.out << outcome.err;
        return outcome.err;
    }

private:
    Variable device_;
};

class Process : public OnDeviceInShell, public testing::WithParamInterface<Device> {
protected:
    Process() : OnDeviceInShell(GetParam()) {}
};

TEST_P(Process, NeedsNowhereToWrite) {
    write("file", "so that no folder can be made below it");
    // PoCL would compile afresh in each folder, so only one case takes away its own.
    const std::string start =
        "export POCL_CACHE_DIR=${POCL_CACHE_DIR:-$HOME/.cache/pocl/kcache};"
        "unset MIOPEN_USER_DB_PATH MIOPEN_CUSTOM_CACHE_DIR;";
    EXPECT_EQ(log_of(start + "unset HOME;"), "");
    for (const char* variables : {"unset POCL_CACHE_DIR XDG_CACHE_HOME; HOME=/proc/missing",
                                  "MIOPEN_USER_DB_PATH=file MIOPEN_CUSTOM_CACHE_DIR=file/below"}) {
        const std::string log = log_of(start + variables);
        EXPECT_TRUE(holds(log, "MIOpen Warning: cannot write to"));
        EXPECT_EQ(std::ranges::count(log, '\n'), 1) << log;
    }
}

TEST_P(Process, TakesNoLockAndWaitsForNone) {
    const std::string library = built("../lib/libtandem.so");
    const Outcome imports = run(fmt::format("nm --dynamic --undefined-only '{}'", library));
    EXPECT_TRUE(holds(imports.out, "getenv"));
    for (const char* call : {" flock", " lockf", " fcntl", " sem_open"}) {
        EXPECT_FALSE(holds(imports.out, call));
    }

    // With all its kernels built, the second run has nothing slow to do.
    EXPECT_EQ(log_of("MIOPEN_FIND_MODE=normal"), "");
    const std::filesystem::path record = record_files().at(0);
    overwrite(record, "damaged");
    EXPECT_EQ(log_of(fmt::format("MIOPEN_FIND_MODE=normal flock '{}' flock '{}' timeout 60",
                                 record.parent_path().string(), record.string())),
              "");
    EXPECT_TRUE(Record::from_text(contents_of(record)));
}

TEST_P(Process, LogsByLevelAndWithThePrefixesAskedFor) {
    const std::string fast = "MIOPEN_FIND_MODE=Fast ";
    EXPECT_FALSE(holds(log_of(fast + "MIOPEN_LOG_LEVEL=5"), "timed"));
    EXPECT_TRUE(holds(log_of("MIOPEN_LOG_LEVEL=5"), "): timed Conv"));
    EXPECT_TRUE(holds(log_of("MIOPEN_LOG_LEVEL=6"), " needs a device"));
    EXPECT_TRUE(holds(log_of("MIOPEN_FIND_ENFORCE=9"), "Error: ignoring MIOPEN_FIND_ENFORCE=9"));
    EXPECT_EQ(log_of("MIOPEN_FIND_ENFORCE=9 MIOPEN_LOG_LEVEL=1"), "");

    const std::string calls = log_of(
        "MIOPEN_ENABLE_LOGGING=1 MIOPEN_ENABLE_LOGGING_MPMT=1 "
        "MIOPEN_ENABLE_LOGGING_ELAPSED_TIME=1");
    EXPECT_TRUE(holds(calls, " ms] miopenConvolutionForward\n"));
    EXPECT_TRUE(holds(calls, "] [") && holds(calls, "x = fp32 1x3x8x8 with strides"));
    EXPECT_TRUE(holds(calls, "alpha = 1"));
}

TEST_P(Process, LogsCommandsThatReplayTheSameProblems) {
    write("commands", R"(
        conv -n 1 -c 3 -H 9 -W 8 -k 8 -y 3 -x 2 -p 1 -l 2 -F 1 -b 1
        CBAInfer -n 2 -c 8 -H 6 -W 5 -k 8 -y 1 -x 1 -J 4 -m 3
        bnorm -n 2 -c 3 -H 4 -W 5 -m 1 -F 1 -s 1 -r 1 -f 3
        bnorm -n 2 -c 3 -H 4 -W 5 -m 1 -F 2 -r 1 -L NHWC
        bnorm -n 2 -c 3 -H 4 -W 5 -m 1 -b 1 -s 1
        activ -n 2 -c 3 -H 4 -W 5 -m 2
        tensorop -n 2 -c 3 -H 4 -W 5 -o 6 -O NHWC
        pool -W 2x3x7x6,NCHW -p 1 -q 1 -u 2 -v 2
        softmax -n 3 -c 7 -H 1 -W 1
        reduce -D 3,7 -R 1 -O 3 -I 1
        lrn -n 1 -c 5 -H 4 -W 3 -m cross
        dropout -d 3,7
        layernorm -X 3x7 -o 1 -m 1
        groupnorm -X 2x4x3x5 -g 2 -m 1
        ctc -n 2 -k 6 -l 3 -c 4
        rnn -m lstm -k 2 -n 2 -W 2 -H 3 -b 1)");
    const std::string logged = "MIOPEN_ENABLE_LOGGING_CMD=1 MIOPEN_LOG_LEVEL=7 MIOPEN_FIND_MODE=2";
    const auto problems_in = [](const std::string& log) {
        const std::vector<std::string> lines = lines_with(log, " runs ");
        return std::set(lines.begin(), lines.end());
    };
    const std::string log = log_of(logged, "xargs -L 1 tandem <commands");
    write("log", log);
    EXPECT_GT(problems_in(log).size(), 16);
    // Timing repeats each call as often as the device manages.
    const std::string replay = "bash -o pipefail -c 'tandem run log 2>&1 | sort -u >&2'";
    EXPECT_EQ(problems_in(log_of(logged, replay)), problems_in(log));
}

TEST_P(Process, TakesItsDescriptorsDefaultsFromTheEnvironment) {
    const std::string log = log_of(
        "MIOPEN_TF32_OVERRIDE=1 MIOPEN_DEBUG_CONVOLUTION_DETERMINISTIC=1 MIOPEN_LOG_LEVEL=6 "
        "MIOPEN_FIND_MODE=FAST",
        fmt::format("{} -V 0", convolve));
    EXPECT_TRUE(holds(log, "tf32=1 deterministic=1"));
}

TEST_P(Process, ChecksNumerics) {
    std::vector<float> x(std::size_t{3} * 8 * 8, 2);
    x[0] = std::numeric_limits<float>::quiet_NaN();
    x[1] = x[2] = std::numeric_limits<float>::infinity();
    write("x", {reinterpret_cast<const char*>(x.data()), x.size() * sizeof(float)});
    const std::string faulty = fmt::format("{} -V 0 --in_data x", convolve);

    EXPECT_EQ(log_of("MIOPEN_CHECK_NUMERICS=14"), "");
    EXPECT_TRUE(holds(log_of("MIOPEN_CHECK_NUMERICS=1"), "output (written) holds 0 NaN and 0 inf"));
    const std::string warned = log_of("MIOPEN_CHECK_NUMERICS=0x12", faulty);
    EXPECT_TRUE(holds(warned,
                      "Warning: input (read) holds 1 NaN and 2 infinite values; the rest "
                      "lie in [2, 2], with mean 2 and"));
    EXPECT_TRUE(holds(warned, "Warning: output (written)"));

    const Outcome failed = run("MIOPEN_CHECK_NUMERICS=4 " + faulty);
    EXPECT_TRUE(holds(failed.err, "miopenConvolutionForward: input (read) holds 1 NaN"));
    EXPECT_GT(failed.status, 0);
    EXPECT_TRUE(
        holds(run("ulimit -c 0; MIOPEN_CHECK_NUMERICS=8 " + faulty + "; kill -l $?").out, "ABRT"));
}

TEST_P(Process, RunsOnSmallStacks) {
    EXPECT_EQ(log_of("ulimit -s 1024;"), "");
    EXPECT_EQ(log_of("ulimit -s 256;", "tandem conv -n 1 -c 64 -H 8 -W 8 -k 64 -F 1 -i 1"), "");
    EXPECT_EQ(log_of("ulimit -s 1536;",
                     "tandem conv -n 2 -c 16 -H 9 -W 9 -k 16 -F 1 -i 1 -I NHWC -f NHWC -O NHWC"),
              "");
}

TEST_P(Process, LetsOneThreadAtATimeIntoCLBlast) {
    const Variable only("MIOPEN_DEBUG_FIND_ONLY_SOLVER", "ConvTiled;ConvClblastGemm");
    const std::string log =
        log_of(fmt::format("LD_LIBRARY_PATH='{}':$LD_LIBRARY_PATH "
                           "MIOPEN_DEBUG_TUNING_ITERATIONS_MAX=1 MIOPEN_DISABLE_CACHE=1",
                           built("solitary")),
               fmt::format("'{}' $TANDEM_DEVICE 1", built("first_use")));
    // The child finds the stand-in even where CLBlast is not installed. Both threads meet it in
    // their self-checks, and the process is warned once.
    const bool is_loaded = is_built_for_clblast && GetParam().name.starts_with("opencl");
    EXPECT_EQ(lines_with(log, "CLBlast could not multiply").size(), is_loaded ? 1 : 0);
}

TANDEM_SUITE(Smoke, Process);

struct Scale {
    std::string name;
    int sharing_processes;
    std::string shared_problem;
    int first_uses;
    int calls_a_thread;
    /// Each has several configurations, so the fastest is tried again however the times fall.
    const char* tuned_solvers;
};

std::ostream& operator<<(std::ostream& stream, const Scale& scale) {
    return stream << scale.name;
}

class Processes : public OnDeviceInShell,
                  public testing::WithParamInterface<std::tuple<Scale, Device>> {
protected:
    Processes() : OnDeviceInShell(std::get<Device>(GetParam())) {}

    const Scale& scale = std::get<Scale>(GetParam());
};

TEST_P(Processes, ShareOneCacheThoughSomeDieAndFilesAreDamaged) {
    const std::string folders = "export MIOPEN_USER_DB_PATH=. MIOPEN_CUSTOM_CACHE_DIR=.;";
    // Every fourth is killed, each after a time of its own.
    write("crowd", fmt::format(R"(
        for index in $(seq {0}); do
            if [ $((index % 4)) = 0 ]; then (timeout -s KILL 0.$((index + 10)) {1}; true) 2>&- &
            else {1} & fi
            started="$started $!"
        done
        for process in $started; do wait $process || exit; done)",
                               scale.sharing_processes, scale.shared_problem));
    EXPECT_EQ(log_of(folders, "sh crowd"), "");

    for (const char* damage : {"truncate --size=-9 $file",
                               "printf '\\377\\377' | dd of=$file bs=1 seek=90 conv=notrunc"}) {
        ASSERT_EQ(run(fmt::format("for file in tandem/*; do {} || exit; done", damage)).status, 0);
        const auto log = [&] {
            return log_of(folders + "MIOPEN_LOG_LEVEL=5", scale.shared_problem);
        };
        EXPECT_TRUE(holds(log(), "is damaged"));
        EXPECT_FALSE(holds(log(), "is damaged"));
    }
}

TEST_P(Processes, StartWithTwoThreadsAtOnce) {
    // Several run at a time, since a GPU's driver takes seconds to start each.
    const std::string first_uses =
        fmt::format("seq {} | xargs -P 8 -I @ '{}' $TANDEM_DEVICE {}", scale.first_uses,
                    built("first_use"), scale.calls_a_thread);
    EXPECT_EQ(log_of("export MIOPEN_DEBUG_TUNING_ITERATIONS_MAX=1;", first_uses), "");
}

TEST_P(Processes, TuneAPlanWithFiveTrialsASolverAndUseTheBestInTheNext) {
    const support::Handle handle(std::get<Device>(GetParam()).name);
    if (api::handle_of(handle).queue().device().max_group_size < 256)
        GTEST_SKIP() << "the tuned solvers need groups of 256 threads";
    const Variable only("MIOPEN_DEBUG_FIND_ONLY_SOLVER", scale.tuned_solvers);
    const std::string plan = "tandem CBAInfer -n 2 -c 256 -H 6 -W 5 -k 8 -y 1 -x 1 -J 4 -m 3 -i 1";
    const std::string log = log_of(
        "MIOPEN_FIND_ENFORCE=SEARCH_DB_UPDATE MIOPEN_DEBUG_TUNING_ITERATIONS_MAX=5 "
        "MIOPEN_LOG_LEVEL=5",
        plan);
    std::map<std::string, std::vector<float>> times;
    for (const std::string& trial : lines_with(log, "tried ")) {
        times[trial.substr(0, trial.find('('))].push_back(
            std::stof(lines_with(trial, " at ").at(0)));
    }
    const Record record = Record::from_text(contents_of(record_files().at(0))).value_or(Record{});
    ASSERT_EQ(record.results.size(), times.size());
    for (const Record::Result& result : record.results) {
        const std::vector<float>& tried = times.at(std::string(find_solver(result.solver)->name));
        EXPECT_LE(tried.size(), 5);
        EXPECT_NEAR(result.milliseconds, std::ranges::min(tried), 1e-4);
    }
    EXPECT_GT(lines_with(log, "tried ").size(), times.size());

    const std::string next = log_of("MIOPEN_FIND_ENFORCE=SEARCH MIOPEN_LOG_LEVEL=7", plan);
    const auto best = std::ranges::min(record.results, {}, &Record::Result::milliseconds);
    EXPECT_TRUE(holds(next, fmt::format("{} runs", find_solver(best.solver)->name)));
    EXPECT_FALSE(holds(next, "searching"));
}

const std::vector<Scale> few{{"Few", 4, std::string(convolve), 2, 100, "ConvTiled"}};
const std::vector<Scale> many{{"Many", 32,
                               "tandem conv -n 20 -c 2 -H 50 -W 50 -k 28 -y 3 -x 3 -F 1 -i 1", 200,
                               1000, "ConvTiled;Conv1x1"}};
TANDEM_CASES(Smoke, Processes, few);
TANDEM_CASES(Full, Processes, many);

}  // namespace
}  // namespace tandem::test

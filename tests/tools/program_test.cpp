/** @file
 * The tandem program from outside: its output lines, which scripts read, and its exit status. */
#include <algorithm>
#include <array>

#include <tandem/solvers.h>
#include <nlohmann/json.hpp>

#include "driver/operation.hpp"
#include "driver/workload.hpp"
#include "tests/tools/shell.hpp"

namespace tandem::test {
namespace {

using Program = InShell;

template <std::size_t count>
std::string bytes_of(const std::array<float, count>& values) {
    return {reinterpret_cast<const char*>(values.data()), sizeof values};
}

TEST_F(Program, PrintsMIOpenDriversLines) {
    const Outcome outcome = run("MIOpenDriver conv -n 2 -c 4 -H 8 -W 6 -k 5 -b 1 -t 1 -w 1 -i 2");
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    for (const char* line :
         {"MIOpenDriver conv -n 2 -c 4 ",
          "\nWall-clock Time Forward Conv. Elapsed: ", "\nMIOpen Backward Data Conv. Algorithm: ",
          "\nGPU Kernel Time Backward Weights Conv. Elapsed: ",
          "\nstats: name, n, c, ho, wo, x, y, k, flopCnt, bytesRead, bytesWritten, GFLOPs, GB/s, ",
          ", GB/s, timeMs\n", "\nstats: fwd-conv3x3u1, 2, 4, 6, 4, 3, 3, 5, 17280, 2256, 960, ",
          "\nstats: bwdd-conv3x3u1, 2, 4, 3, 3, 5, 6, 4, 17280, 1680, 1536, ",
          "\nstats: bwdw-conv3x3u1, 2, 4, 6, 4, 3, 3, 5, 17280, 0, 0, ",
          "\nForward Convolution Verifies OK on CPU reference (",
          "\nBackward Convolution Data Verifies OK", "\nBackward Convolution Weights Verifies OK",
          "\nBackward Convolution Bias Verifies OK"}) {
        EXPECT_TRUE(holds(outcome.out, line));
    }
    EXPECT_EQ(run("MIOpenDriver --version").out.rfind("MIOpen (version: 3.", 0), 0U);
}

TEST_F(Program, RunsEveryFusedChain) {
    const Outcome outcome =
        run("for mode in 0 1 2 3 4 5 6; do echo CBAInfer -n 2 -H 6 -W 6 -k 4 -J $mode -M 1; done | "
            "tandem run -");
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_TRUE(holds(outcome.out, "Verified against the reference: 7 of 7."));
    EXPECT_TRUE(holds(run("tandem CBAInfer -n 2 -H 6 -W 6 -k 4 -F 4 -t 1").out,
                      " ms\nForward Activation Verifies on CPU and GPU\n"));
}

TEST_F(Program, ReadsAndDumpsBuffers) {
    const std::string command =
        "tandem conv -n 1 -c 1 -H 1 -W 3 -k 1 -y 1 -x 2 -F 1 -S ConvGeneral -d x -e w -o 1";
    write("x", bytes_of(std::array{1.F, 2.F, 3.F}));
    write("w", bytes_of(std::array{10.F, 1.F}));
    EXPECT_EQ(run(command).status, 0);
    EXPECT_EQ(read("dump_fwd_y.bin"), bytes_of(std::array{12.F, 23.F}));

    write("w", bytes_of(std::array{10.F}));
    EXPECT_TRUE(holds(run(command).err, "w has 4 bytes, but a tensor of 1x1x1x2 needs 8"));

    // Products overflow fp32 where their sum does not, so the device and the reference must differ.
    write("w", bytes_of(std::array{3e38F, -3e38F}));
    const Outcome mismatch = run(command);
    EXPECT_EQ(mismatch.status, 1);
    EXPECT_TRUE(holds(mismatch.out, "Forward Convolution FAILED"));
}

TEST_F(Program, ReportsAWorkloadAsJson) {
    write(
        "layers",
        "conv -n 64 -c 4 -H 5 -W 5 -k 4 # x3\nconv -n 64 -c 4 -H 5 -W 5 -k 4 -m trans -u 2 -Y 1\n");
    const Outcome outcome =
        run("tandem run layers --batch 2 --type fp16 --layout nhwc --direction bwd --json");
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    const auto report = nlohmann::json::parse(outcome.out);
    ASSERT_EQ(report["problems"].size(), 2U);
    const auto& first = report["problems"][0];
    EXPECT_EQ(first["type"], "fp16");
    EXPECT_EQ(first["layout"], "NHWC");
    EXPECT_EQ(first["direction"], "bwd");
    EXPECT_EQ(first["flags"]["batchsize"], 2);
    EXPECT_EQ(first["verified"], true);
    EXPECT_DOUBLE_EQ(report["time_ms"], 3 * first["time_ms"].get<double>() +
                                            report["problems"][1]["time_ms"].get<double>());
    EXPECT_EQ(run("tandem " + first["command"].get<std::string>()).status, 0);
}

TEST_F(Program, GoesOnAfterAProblemThatFails) {
    write("layers", "conv -n 100000 -H 10000 -W 10000 -F 1\nconv -n 1 -F 1\n");
    const Outcome outcome = run("tandem run layers");
    EXPECT_EQ(outcome.status, 1);
    EXPECT_TRUE(holds(outcome.out, "FAILED: 1 of 2."));
    EXPECT_TRUE(holds(outcome.err, "tandem: line 1: "));
}

TEST_F(Program, ReportsWhatALogCannotReplayAsText) {
    write("log", "conv -n 1 -F 1\n./bin/MIOpenDriver conv\a\xff<\\ -n 1\n");
    const Outcome outcome = run("tandem run log --json");
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_TRUE(holds(outcome.err, R"(left out 1 line: unknown command 'conv\x07\xff<\')"));
    const auto left_out = nlohmann::json::parse(outcome.out)["left_out"].at(0);
    EXPECT_EQ(left_out["line"], 2);
    EXPECT_EQ(left_out["count"], 1);
    EXPECT_TRUE(holds(run("tandem run 'a\x1b[2J'").err, R"(cannot open a\x1b[2J)"));
}

TEST_F(Program, ListsEverySolverWithItsTimeOrNeed) {
    // Each solver that applies builds a program, and few apply to 8-bit integers.
    const Outcome outcome = run("tandem solvers convint8 -n 1 -c 4 -H 6 -W 6 -k 4 -y 2 -u 2");
    EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
    for (const char* row : {"\n\\* +[0-9]+ Conv[A-Za-z0-9]+ [ 0-9.]+ ok\n",
                            " ConvGeneral [ 0-9.]+ ok\n", " ConvHopper +needs [a-z0-9]"}) {
        EXPECT_TRUE(matches(outcome.out, row));
    }
}

TEST(ConsideredSolvers, NarrowToTheOneThatIsSet) {
    const client::Handle handle;
    std::uint64_t id = 0;
    const char* need = nullptr;
    EXPECT_EQ(tandemGetConsideredSolver(handle, 0, &id, &need), miopenStatusBadParm);
    EXPECT_EQ(tandemSetOnlySolver(handle, 0), miopenStatusBadParm);
    std::uint64_t general = 0;
    client::check(miopenGetSolverIdByName("ConvGeneral", &general));
    client::check(tandemSetOnlySolver(handle, general));

    const driver::Command pass =
        driver::parse_workload("conv -n 1 -F 1", "", {}).problems[0].command;
    const auto operation = driver::run_once(handle, pass);
    EXPECT_EQ(operation->solver(), general);
    EXPECT_EQ(std::ranges::count(operation->considered(), "", &driver::ConsideredSolver::need), 1);
    EXPECT_GT(operation->considered().size(), 1U);
    EXPECT_EQ(tandemSetOnlySolver(handle, general), miopenStatusBadParm);
}

TEST_F(Program, TuningKeepsWhatItFoundWhenInterrupted) {
    // The second problem takes long enough to be interrupted.
    write("layers",
          "conv -n 1 -c 4 -H 6 -W 6 -k 4 -y 2 -u 2 -F 1\nconv -n 64 -c 512 -k 512 -H 99 -F 1\n");
    const std::string few = "export MIOPEN_DEBUG_TUNING_ITERATIONS_MAX=1 MIOPEN_LOG_LEVEL=5; ";
    const Outcome interrupted =
        run(few +
            "mkfifo rows; tandem tune layers >rows & grep -m 1 '^conv 1x' rows; kill $!; wait $!");
    EXPECT_NE(interrupted.status, 0);
    EXPECT_TRUE(matches(interrupted.out, "[0-9]x  new +ok +Conv"));
    EXPECT_TRUE(holds(interrupted.err, "tried Conv"));
    EXPECT_TRUE(matches(run("tandem cache").out, "\nrecords +1 "));

    const Outcome resumed = run(few + "head -n 1 layers | tandem tune -");
    EXPECT_EQ(resumed.status, 0) << resumed.err;
    EXPECT_TRUE(holds(resumed.out, "ms before    ms after"));
    EXPECT_TRUE(matches(resumed.out, " -  kept +ok .*1 had a record already"));
    EXPECT_FALSE(holds(resumed.err, "tried Conv"));
    EXPECT_TRUE(holds(run(few + "head -n 1 layers | tandem tune - --again").err, "tried Conv"));
    EXPECT_TRUE(matches(run("tandem cache --clear records").out, "\nrecords +0 "));
}

/// The guesses sum in different orders, which changes the bits of what the two spaces hold.
TEST_F(Program, TuningKeepsARecurrentNetworksFastSolver) {
    write("layers", "rnn -m lstm -n 16 -W 160 -H 160 -k 10\n");
    const Outcome tuned = run("tandem tune layers");
    EXPECT_EQ(tuned.status, 0) << tuned.err;
    EXPECT_FALSE(holds(tuned.err, "rejecting"));
    const Outcome later = run("tandem run layers");
    EXPECT_TRUE(holds(later.out, "RnnTuned"));
    EXPECT_FALSE(holds(later.out, "RnnGeneral"));
}

TEST_F(Program, TuningSaysWhatItDidNotStore) {
    write("layers", "conv -n 1 -c 4 -H 6 -W 6 -k 4 -y 2 -u 2 -F 1\nlrn -n 1 -H 4 -W 4 -F 1\n");
    const std::string tune =
        "MIOPEN_USER_DB_PATH=. MIOPEN_DEBUG_TUNING_ITERATIONS_MAX=1 tandem tune layers";
    const Outcome first = run(tune);
    EXPECT_EQ(first.status, 0) << first.err;
    EXPECT_TRUE(matches(first.out, " -  none +ok +Lrn"));
    const Outcome blocked = run(R"(sed -i 's/"version":1/"version":2/' tandem/*.json && )" + tune);
    EXPECT_EQ(blocked.status, 1);
    EXPECT_TRUE(holds(blocked.err, "line 1: nothing was stored"));
}

TEST_F(Program, RefusesToTuneWhatItCannotKeep) {
    write("layers", "conv -n 1\n");
    const Outcome outcome = run("MIOPEN_USER_DB_PATH=layers/below tandem tune layers");
    EXPECT_EQ(outcome.status, 1);
    EXPECT_TRUE(holds(outcome.err, "cannot keep tuning records in "));
}

TEST_F(Program, RefusesMisuseWithItsCause) {
    write("layers", "conv -n 1\n");
    const std::vector<std::pair<std::string, std::string>> cases{
        {"", "Usage:"},
        {"convolve", "unknown command 'convolve'"},
        {"conv -9 1", "expected a flag"},
        {"conv -U fp8", "--in_cast_type fp8 is not supported"},
        {"conv --gpubuffer_check 2", "--gpubuffer_check 2 is not supported"},
        {"conv -w 1", "--wall needs --time 1"},
        {"conv -n 1 -S Fastest", "no solver is named 'Fastest'"},
        {"convint8 -n 1 -S ConvHopper", "ConvHopper does not apply to this problem: it needs "},
        {"conv --device opencl:99", "opencl:99"},
        {"solvers", "solvers needs a command"},
        {"cache --clear everything", "--clear"},
        {"run", "FILE is required"},
        {"run absent", "cannot open absent: No such file"},
        {"run .", "cannot read .: Is a directory"},
        {"run /dev/zero", "larger than the limit"},
        {"run -", "standard input: there is no command"},
        {"run layers --type fp12", "--type"},
        {"run layers --batch 0", "--batch"},
        {"devices >/dev/full", "cannot write to standard output"},
    };
    for (const auto& [arguments, cause] : cases) {
        const Outcome outcome = run("tandem " + arguments);
        EXPECT_TRUE(outcome.status == 1 || outcome.status == 2) << arguments;
        EXPECT_TRUE(holds(outcome.err, cause));
    }
}

TEST_F(Program, ListsDevicesThoughTheDefaultIsWrong) {
    const Outcome outcome = run("TANDEM_DEVICE=opencl:99 tandem devices");
    EXPECT_TRUE(matches(outcome.out, "\n  (opencl|hip):0 "));
    EXPECT_TRUE(holds(outcome.out, "The default device cannot be opened"));
}

TEST_F(Program, ListsDevicesAndFlags) {
    EXPECT_TRUE(holds(run("tandem devices").out, "\n* "));
    EXPECT_TRUE(holds(run("tandem --help").out, "convfp16"));
    EXPECT_TRUE(holds(run("tandem conv -h").out, "-!, --in_d"));
}

}  // namespace
}  // namespace tandem::test

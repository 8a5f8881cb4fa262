/** @file
 * `tandem check` and ordinary calls, on an OpenCL driver that has been given a fault. */
#include <algorithm>
#include <filesystem>

#include <fmt/core.h>

#include "driver/check/anonymous.hpp"
#include "tests/tools/shell.hpp"

namespace tandem::test {
namespace {

class Check : public InShell {
protected:
    /** Verdicts go to the test's own folder. */
    Outcome run_with(std::string_view fault, std::string_view kernel, std::string_view line) const {
        const auto tests = std::filesystem::canonical("/proc/self/exe").parent_path();
        return run(
            fmt::format("export MIOPEN_CUSTOM_CACHE_DIR=. TANDEM_DEVICE=opencl:cpu FAULT={} "
                        "FAULTY={}; LD_PRELOAD='{}/libfaulty_driver.so' {}",
                        fault, kernel, tests.string(), line));
    }

    static std::ptrdiff_t lines_of(const std::string& text) {
        return std::ranges::count(text, '\n');
    }

    /** Two problems that share a program. */
    Outcome convolve(std::string_view fault, std::string_view kernel) const {
        write("two.txt",
              "conv -n 2 -c 35 -H 15 -W 13 -k 70 -x 2 -F 1\nconv -n 3 -c 35 -H 15 -W 13 -k 70 -x 2 "
              "-F 1");
        return run_with(fault, kernel, "tandem run two.txt");
    }
};

TEST_F(Check, PassesOnASoundDriverWhateverTheUsersSwitches) {
    const Outcome outcome = run(
        "MIOPEN_DEBUG_CONV_IMPLICIT_GEMM=0 MIOPEN_LOG_LEVEL=1 tandem check --device opencl:cpu");
    EXPECT_EQ(outcome.status, 0) << outcome.out;
    for (const char* pattern :
         {"\nDevice: opencl:[0-9]+ \\(.*\\), a CPU with ", "\nDriver: OpenCL ",
          "\nConvCpuVector +[1-9][0-9]* +0\n", "\nNot for this device: ConvHopper, ",
          "\nLimits: [1-9][0-9]* GFLOP/s", "\nbatch norm +fp32 .* [0-9]+%\n",
          "\nPassed: [0-9]+ right and 0 failed"}) {
        EXPECT_TRUE(matches(outcome.out, pattern));
    }
    EXPECT_FALSE(matches(outcome.out, "Not for this device: [^\n]*Cpu"));
}

TEST_F(Check, NamesAKernelThatIsWrongOrRefused) {
    for (const char* fault : {"is_refused", "is_skipped"}) {
        const Outcome outcome = run_with(fault, "transpose", "tandem check --only Elementwise");
        EXPECT_EQ(outcome.status, 1);
        EXPECT_TRUE(holds(outcome.out, "runs transpose (kernels_cl/portable/transpose.cl)"));
        EXPECT_TRUE(matches(outcome.out, "\nElementwiseTransposing +0 +1  FAILED\n"));
        EXPECT_TRUE(matches(outcome.out, "\nElementwisePacked +[1-9] +0\n"));
    }
}

TEST_F(Check, NamesAGeneralKernelThatIsWrong) {
    const Outcome outcome =
        run_with("is_skipped", "normalize_responses", "tandem check --only Lrn");
    EXPECT_EQ(outcome.status, 1);
    EXPECT_TRUE(matches(outcome.out, "wrong result in .*, in normalize_responses \\(kernels_cl/"));
}

TEST_F(Check, GoesOnAfterACrashAndKeepsTheUsersFoldersOut) {
    const Outcome outcome = run_with("crashes", "softmax_backward",
                                     "HOME='/home/Ann Other' tandem check --only Softmax");
    EXPECT_EQ(outcome.status, 1);
    EXPECT_TRUE(holds(outcome.out,
                      "crashed (Aborted) after \"assertion failed in PATH\", in "
                      "softmax_backward (kernels_cl/portable/softmax.cl)"));
    EXPECT_TRUE(matches(outcome.out, "\nSoftmaxTuned +([1-9]) +\\1  FAILED\n"));
    EXPECT_FALSE(matches(outcome.out, "Ann|Other"));
}

TEST_F(Check, NamesTheProgramThatCrashesTheCompiler) {
    const Outcome outcome =
        run_with("crashes_compiler", "normalize_responses", "tandem check --only Lrn");
    EXPECT_EQ(outcome.status, 1);
    EXPECT_TRUE(holds(outcome.out, "while compiling kernels_cl/portable/lrn.cl "));
}

TEST_F(Check, GivesUpOnAKernelThatHangs) {
    ASSERT_EQ(run_with("none", "", "tandem check --only Transposing").status, 0);
    const Outcome outcome =
        run_with("hangs", "transpose", "tandem check --only Transposing --timeout 5");
    EXPECT_EQ(outcome.status, 1);
    EXPECT_TRUE(
        holds(outcome.out, "hung for 5 s, in transpose (kernels_cl/portable/transpose.cl)"));
}

TEST_F(Check, ReportsADeviceThatCannotBeOpened) {
    const Outcome crashed = run_with("crashes_at_once", "", "tandem check");
    EXPECT_EQ(crashed.status, 1);
    EXPECT_TRUE(holds(crashed.out, "opening the device\n  crashed (Aborted)"));
    EXPECT_EQ(run("tandem check --device opencl:99").status, 1);
    EXPECT_EQ(run("tandem check --only Nothing").status, 2);
    EXPECT_EQ(run("tandem check --device opencl:cpu --only hopperplaneweights").status, 1);
}

TEST_F(Check, CallsOutliveEachFaultOfATunedKernelWithOneWarning) {
    for (const char* fault : {"is_refused", "lacks_local_memory", "is_skipped"}) {
        const Outcome outcome = convolve(fault, "convolve_by_vectors");
        EXPECT_EQ(outcome.status, 0) << outcome.err;
        EXPECT_TRUE(
            holds(outcome.err,
                  "MIOpen Warning: passing over ConvCpuVector, which runs convolve_by_vectors"));
        EXPECT_EQ(lines_of(outcome.err), 1) << outcome.err;
    }
}

TEST_F(Check, AWrongResultIsRememberedUntilTheKernelsAreCleared) {
    convolve("is_skipped", "convolve_by_vectors");
    EXPECT_TRUE(holds(convolve("none", "").err,
                      "this driver gives a wrong result: element 0 of output is"));
    EXPECT_EQ(run_with("none", "", "tandem cache --clear kernels").status, 0);
    EXPECT_EQ(convolve("none", "").err, "");
}

TEST_F(Check, ALaunchThatIsRefusedAfterAGoodVerdictFallsBackToo) {
    ASSERT_EQ(convolve("none", "").err, "");
    for (const char* line :
         {"tandem run two.txt", "tandem conv -n 2 -c 35 -H 15 -W 13 -k 70 -F 1"}) {
        const Outcome outcome = run_with("is_refused", "convolve_by_vectors", line);
        EXPECT_EQ(outcome.status, 0) << outcome.err;
        EXPECT_TRUE(holds(outcome.err, "OpenCL refused to launch a kernel"));
        EXPECT_EQ(lines_of(outcome.err), 1) << outcome.err;
    }
}

TEST_F(Check, TheGeneralSolverTakesTheGroupsThatItIsGiven) {
    const Outcome outcome = run_with("has_small_groups", "convolve_general",
                                     "tandem conv -n 2 -c 5 -H 9 -W 7 -k 6 -F 1 -S ConvGeneral");
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_TRUE(holds(outcome.out, "Verifies OK"));
}

TEST(Anonymous, ReplacesAbsolutePathsAndNothingElse) {
    using driver::check::without_paths;
    EXPECT_EQ(without_paths("/a/b.cl:3: no \"/c/d\" in -I/e or ~/f"),
              "PATH:3: no \"PATH\" in -IPATH or PATH");
    EXPECT_EQ(without_paths("/a:/b, file:///c"), "PATH:PATH, file:PATH");
    const char* const kept =
        "/dev/kfd, train (kernels_cl/cpu/a.cl) on x=fp32:2x3/3x1 at 9 GB/s, 1 / 2";
    EXPECT_EQ(without_paths(kept), kept);
}

}  // namespace
}  // namespace tandem::test

/** @file
 * Workload files as people have them, and the commands in them. */
#include "driver/workload.hpp"

#include <fmt/core.h>

#include "tests/tools/shell.hpp"

namespace tandem::driver {
namespace {

using namespace std::string_literals;
using test::holds;

const std::string logged = "MIOpen(HIP): Command [LogCmdConvolution] ./bin/MIOpenDriver ";

/** Each problem as "WEIGHT COMMAND;". */
std::string listing(const std::string& text, const Overrides& overrides = {}) {
    std::string problems;
    for (const Problem& problem : parse_workload(text, "file", overrides).problems) {
        problems += fmt::format("{} {};", problem.weight, problem.command.spelling());
    }
    return problems;
}

std::string utf16(std::string_view ascii, bool big_endian) {
    std::string bytes = big_endian ? "\xfe\xff" : "\xff\xfe";
    for (const char letter : ascii)
        bytes += big_endian ? std::string{'\0', letter} : std::string{letter, '\0'};
    return bytes;
}

TEST(Workload, FindsTheCommandHoweverItWasSaved) {
    for (
        const std::string& text : {
            "conv -n 2 -F 1"s,
            "\n\n  conv\t-n  2 -F 1  \n\n"s,
            "\xef\xbb\xbf"
            "conv -n 2 -F 1\r\n"s,
            "# A title\rconv -n 2 -F 1\r"s,
            utf16("conv -n 2 -F 1\r\n", false),
            utf16("conv -n 2 -F 1\r\n", true),
            "conv\xc2\xa0-n 2 -F 1"s,
            "\x1b[32mconv -n 2 -F 1\x1b[0m"s,
            "conv --batchsize=2 \\\r\n  --forw 1"s,
            "conv -n 7 -n +02 -F 1 -t 1 -i 100 -S 84 -V 0"s,
            "MIOpen(HIP): Command [LogCmdConvolution] ./bin/MIOpenDriver conv -n 2 -F 1 -t 1"s,
            "Epoch 1: loss -0.5\n[rank0]: 12:00:01 conv -n 2 -F 1\nstats: fwd-conv3x3u1, 2\nls -l\n"s,
            R"("C:\Program Files\AMD\MIOpenDriver.exe" conv -n "2" -F '1')"s,
            "root@host:/# tandem conv -n 2 -F 1 2>&1 | tee log"s,
            "dropout = 0.1\nconv 0.2 ms\nconv -> relu\nconv -n 2 -F 1"s,
            "conv layers: 53\npool size is 4\nconv -n 2 -F 1"s,
            "tandem: pool has no flag -n; `tandem pool --help` lists them\nconv -n 2 -F 1"s,
            "Run `./bin/MIOpenDriver conv -n 2 -F 1` to see"s,
            "+ python train.py --model rnn --epochs 3\n--> conv -n 2 -F 1"s,
            "# conv -n 9\nconv -n 2 -F 1 # xylophone, caf\xe9"s,
        }) {
        EXPECT_EQ(listing(text), "1 conv -n 2 -F 1 -S 0;") << text;
    }
}

TEST(Workload, TellsALogsPrefixFromAComment) {
    const std::string command = "conv -n 2 -F 1 -t 1";
    for (const std::string& prefix :
         {"#12 0.532 " + logged, "#12 0.532 ./bin/MIOpenDriver "s, "#7 103.4 "s,
          "2025-01-01T10:00:00Z #12 0.532 "s, "Step #1: " + logged, "#3 " + logged,
          "[ ####    ] 45%" + logged}) {
        EXPECT_EQ(listing(fmt::format("{}{} # x2", prefix, command)), "2 conv -n 2 -F 1 -S 0;")
            << prefix;
    }
    for (const std::string& prefix :
         {"# "s, "#"s, "# ./bin/MIOpenDriver "s, "  # " + logged, "#" + logged, "#1 "s, "#2 3 "s,
          "# #12 0.532 " + logged, "#12 0.532 # "s, "ls # "s}) {
        EXPECT_EQ(listing(fmt::format("{}{}\nconv -F 2", prefix, command)), "1 conv -F 2 -S 0;")
            << prefix;
    }
    EXPECT_EQ(listing("conv -F 2 #1 0.5 ms, from " + logged + command), "1 conv -F 2 -S 0;");
}

TEST(Workload, CutsOffWhatAnotherWriterGluedOn) {
    const std::string command = "conv -n 2 -F 1 -t 1";
    const std::string logged_command = logged + command;
    for (const std::string glued : {"Epoch 3: 45%|###", "100%|##| 9/9", "2025-01-01 INFO - go",
                                    "[ # x9 ]", "+ python -m pip", " -S 85Epoch 3"}) {
        EXPECT_EQ(listing(command + glued), "1 conv -n 2 -F 1 -S 0;") << glued;
        EXPECT_EQ(listing(logged_command + glued), "1 conv -n 2 -F 1 -S 0;") << glued;
    }
    for (const std::string glued : {" 45%|###", "28 steps", "7"}) {
        EXPECT_EQ(listing(logged_command + glued), "1 conv -n 2 -F 1 -S 0;") << glued;
    }
    EXPECT_EQ(listing(logged_command + " -M 01 of 9"), "1 conv -n 2 -M 0 -F 1 -S 0;");
    EXPECT_EQ(listing(logged + "bnorm --layout NHWCEpoch 3"), "1 bnorm -L NHWC;");
}

TEST(Workload, TakesEveryCommandThatProcessesLoggedOnOneLine) {
    EXPECT_EQ(listing(logged + "conv -F 1 -t 1" + logged + "conv -F 2 -t 1[ ## ]" + logged +
                      "conv -F 1 -t 1"),
              "2 conv -F 1 -S 0;1 conv -F 2 -S 0;");
}

TEST(Workload, AddsUpWeightsAndRepeats) {
    EXPECT_EQ(listing("conv -F 1 # x3 (stage 2)\nconv -F 2 #x2\nconv -F 3"),
              "4 conv -F 1 -S 0;3 conv -F 2 -S 0;");
    EXPECT_EQ(listing("conv -F 1 # x3\nconv -F 1\nconv --forw 1 -t 1"), "5 conv -F 1 -S 0;");
    EXPECT_EQ(listing("conv -F 1 -d 1.bin # x3"), "3 conv -F 1 -S 0;");
}

TEST(Workload, TellsTheDepthStrideFromAComment) {
    EXPECT_EQ(listing("conv -_ 3 -# 2 -F 1 # x5"),
              "5 conv --conv_stride_d 2 --spatial_dim 3 -F 1 -S 0;");
}

TEST(Workload, OptionsRewriteEachCommand) {
    EXPECT_EQ(
        listing("conv -n 64 -_ 3 -F 1", {2, miopenHalf, {Direction::backward_weights, "NHWC"}}),
        "1 convfp16 -n 2 --spatial_dim 3 -I NDHWC -f NDHWC -O NDHWC -F 4 -S 0;");
    EXPECT_EQ(listing("convfp16 -u 2", {{}, miopenFloat, {Direction::fused, "", true}}),
              "1 CBAInfer -n 100 -u 2 --math_type 0 -J 4;");
    EXPECT_EQ(listing("convint8", {.choices = {Direction::all}}), "1 convint8 -F 1 -S 0;");
}

TEST(Workload, DerivesPadsAndCountsWork) {
    const Summary summary =
        parse_workload("conv -n 2 -c 4 -H 7 -W 7 -k 6 -g 2 -u 2 -v 2 -z same -F 1", "file", {})
            .problems[0]
            .summary;
    EXPECT_EQ(summary.shape, "2x4x7x7 k6 3x3/2 g2");
    EXPECT_EQ(summary.flops, 2 * (2 * 6 * 4 * 4) * (2 * 3 * 3));
}

TEST(Workload, SaysWhatItLeavesOut) {
    const Workload workload = parse_workload("MIOpenDriver adamfp16 -M 0\nCBAInfer\nconv", "file",
                                             {.choices = {Direction::backward_data}});
    EXPECT_EQ(workload.problems.size(), 1U);
    EXPECT_EQ(workload.notes, (std::vector{"left out 1 line: CBAInfer has no such direction"s,
                                           "left out 1 line: tandem has no adamfp16 command"s}));
}

TEST(Workload, GoesOnPastTheBetaOperatorsThatItLacks) {
    for (const std::string name : {"glufp16", "ropebfp16", "reducecalculation", "ampadamw"}) {
        const Workload workload =
            parse_workload("MIOpenDriver " + name + " -D 4\nconv -F 1", "file", {});
        EXPECT_EQ(workload.problems.size(), 1U) << name;
        EXPECT_EQ(workload.notes.size(), 1U) << name;
    }
}

TEST(Workload, NamesTheLineAndCauseOfAFaultyCommand) {
    const std::vector<std::pair<std::string, std::string>> cases{
        {"conv -n", "-n needs a value"},
        {"conv -n -c 3", "-n needs a value"},
        {"conv n 3", "expected a flag, not 'n'"},
        {"conv 2 -c 3", "expected a flag, not '2'"},
        {"conv -t 1 n 3", "expected a flag, not 'n'"},
        {"conv -t 1x -n 3", "--time takes a whole number"},
        {"conv -t 5", "--time takes a whole number"},
        {logged + "conv -n 6Epoch 3", "--batchsize takes a whole number"},
        {logged + "conv -n 6 45%", "expected a flag, not '45%'"},
        {logged + "conv -n 0 -t 1Epoch 3", "--batchsize takes a whole number"},
        {logged + "conv -t 1 -n", "-n needs a value"},
        {"#12 0.532 " + logged + "conv -n -t 1", "-n needs a value"},
        {"conv --batch 3", "conv has no flag --batch"},
        {"conv -n 0", "--batchsize takes a whole number from 1 to 2147483647, not '0'"},
        {"conv -n 2.5", "--batchsize takes a whole number"},
        {"conv -c 99999999999999999999", "--in_channels takes a whole number"},
        {"conv -n 2000000000 -H 2000000000 -W 2000000000", "a tensor's size overflows 64 bits"},
        {"conv -g 2", "2 groups do not divide 3 input and 32 output channels"},
        {"conv -I NWHC", "--in_layout takes one of NCHW"},
        {"conv -I NDHWC", "the layout NDHWC does not suit 2 spatial axes"},
        {"conv --in_d 8", "--in_d needs --spatial_dim 3"},
        {"conv -Y 1 -u 2", "output padding needs --mode trans"},
        {"conv -r 1", "--pad_val 1 is not supported"},
        {"conv -L 4", "--tensor_vect 1 and --vector_length"},
        {"convint8 -F 2", "int8 convolution has no gradients"},
        {"CBAInfer -A nan", "--alpha takes a finite number"},
        {"ctc -n 2000000000", "--batchsize takes a whole number from 1 to 1048576"},
        {"rnn -n 9999 -k 9999", "a batch may have 16777216 steps in all"},
        {"conv # x0", "a weight is a whole number"},
        {"conv # x1.5", "a weight is a whole number"},
        {"cnov -n 2 -c 3", "unknown command 'cnov'"},
        {"./MIOpenDriver convfp8 -n 2", "unknown command 'convfp8'"},
    };
    for (const auto& each : cases) {
        EXPECT_TRUE(holds(test::refusal_of([&] { listing("conv\n\n" + each.first); }),
                          "file, line 3: " + each.second));
    }
}

TEST(Workload, RefusesAFileWithoutCommands) {
    const auto refusal = [](const std::string& text) {
        return test::refusal_of([&] { listing(text); });
    };
    EXPECT_TRUE(holds(refusal(""), "file: there is no command"));
    EXPECT_TRUE(holds(refusal("# conv -n 1\nsome prose\n"), "file: there is no command"));
    EXPECT_TRUE(holds(refusal("\x7f"
                              "ELF\0\0"s),
                      "neither UTF-8 nor UTF-16"));
    EXPECT_TRUE(holds(refusal("conv\nconv \0"s), "file: line 2 has a NUL byte"));
    EXPECT_TRUE(holds(refusal(utf16("conv", false) + "x"), "byte 10 is not valid UTF-16"));
}

}  // namespace
}  // namespace tandem::driver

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

/** What stderr says of the lines that are left out, beside one that runs. */
std::string left_out(const std::string& text, const Overrides& overrides = {}) {
    const Workload workload = parse_workload("conv -F 2\n" + text, "file", overrides);
    EXPECT_EQ(workload.problems.size(), 1U) << text;
    std::string notes;
    for (const LeftOut& lines : workload.left_out) notes += lines.text() + ";";
    return notes;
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
            "conv \u2013n 2 \u2014forw 1"s,
            "conv\u200b\u202f\u2212n 2 -F 1"s,
            R"(sh -c "tandem conv -n 2 -F 1 -I ''"; echo done)"s,
            "conv -n 2 -F 1 -d 'my data.bin' | grep conv -A 3"s,
            "make -j 8\ndocker run -t 1\n./train -n 8 -b 2\nconvert -resize 9 a b\nconv -n 2 -F 1"s,
            "python bench.py conv2d -n 3\nsrun -N 2 -n 8 python train.py\nconv -n 2 -F 1"s,
            "conv -n 2 -F 1 # 3x3, and 2x faster"s,
            "conv -n 2 -F 1 --gpubuffer_check 2"s,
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
    EXPECT_EQ(listing(command + "Epoch 3 # x2"), "2 conv -n 2 -F 1 -S 0;");
    EXPECT_EQ(listing(logged_command + " -M 01 of 9"), "1 conv -n 2 -M 0 -F 1 -S 0;");
    EXPECT_EQ(listing(logged + "bnorm --layout NHWCEpoch 3"), "1 bnorm -L NHWC;");
}

TEST(Workload, TakesEveryCommandThatProcessesLoggedOnOneLine) {
    EXPECT_EQ(listing(logged + "conv -F 1 -t 1" + logged + "conv -F 2 -t 1[ ## ]" + logged +
                      "conv -F 1 -t 1"),
              "2 conv -F 1 -S 0;1 conv -F 2 -S 0;");
    EXPECT_EQ(listing("./MIOpenDriver conv -F 1 >log && ./MIOpenDriver conv -F 2; conv -F 1"),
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

TEST(Workload, PassesOverTheDepthOfAProblemThatHasNone) {
    const std::string zeros = " --in_d 0 --fil_d 0 --pad_d 0 --conv_stride_d 0 --dilation_d 0";
    EXPECT_EQ(listing("conv -F 1" + zeros +
                      "\nconv -F 1 --in_d 1 --fil_d 1\nMIOpenDriver conv -F 1 --fil_d 7"),
              "3 conv -F 1 -S 0;");
    EXPECT_EQ(listing("CBAInfer" + zeros), "1 CBAInfer;");
    EXPECT_EQ(listing("pool -F 2 --win_d 0 --pool_stride_d 0"), "1 pool -F 2;");
}

TEST(Workload, ReplaysTheCallThatMIOpenLogged) {
    const std::vector<std::pair<std::string, std::string>> cases{
        {"conv -c 4 -k 6 -m trans -g 2 -F 1 -t 1", "conv -c 4 -k 12 -g 2 -m trans -F 1 -S 0"},
        {"conv -c 4 -k 6 -m conv -g 2 -F 1 -t 1", "conv -c 4 -k 6 -g 2 -F 1 -S 0"},
        {"reducefp -A 1 -B 0 -C 1 -D 4,5 -I 0 -N 0 -O 0 -R 1", "reducefp -D 4,5 -R 1"},
        {"layernormfp32 -n 2 -c 8 -W 16 -F 1 -m 1", "layernormfp32 -X 2x8x16 -m 1 -o 2 -F 1"},
        {"addlayernormfp16 -n 2 -c 8 -F 1 -m 3", "addlayernormfp16 -X 2x8 -m 1 -o 1"},
        {"t5layernormfp32 -n 2 -c 3 -H 4 -W 5 -F 2 -m 4", "t5layernormfp32 -X 2x3x4x5 -F 2"},
        {"groupnormfp32 -n 2 -c 4 -D 3 -H 4 -W 5 -g 2 -m 1 -F 1",
         "groupnormfp32 -X 2x4x3x4x5 -m 1 -g 2"},
        {"lrn -F 1 -m 1 -n 2", "lrn -n 2 -F 1 -m cross"},
        {"bnorm -m 1 --forw 2 -b 0 -s 1", "bnorm -F 2 -m 1 -r 1"},
        {"bnorm -m 1 --forw 0 -b 1 -r 1", "bnorm -b 1 -m 1 -s 1"},
        {"bnorm -m 1 -I 0 --forw 0 -b 1 -s 1", "bnorm -b 1 -m 1 -s 1"},
        {"CBAInfer -F 2 -n 2 -m 1", "CBAInfer -n 2 -J 2 -M 1"},
        {"CBAInfer -J 2 -D 4 -m 0 -I 0", "CBAInfer --in_d 4 --spatial_dim 3 -J 2"},
        {" -J 6 -n 2", "CBAInfer -n 2 -J 6"},
        {"bfp16 -J 1 -n 2", "CBAInferbfp16 -n 2 -J 1"},
        {" ctc  -a 0 -n 2 -l 3,0 -k 9,8", "ctc -n 2 -k 9,8 -l 3,0"},
    };
    for (const auto& [line, command] : cases)
        EXPECT_EQ(listing(logged + line), "1 " + command + ";");
}

TEST(Workload, ReadsAScriptsFiltersAsTheDriverDoes) {
    const std::string script = "./bin/MIOpenDriver conv -c 4 -m trans -g 2 -F 1 -k ";
    EXPECT_EQ(listing(script + "6\n" + script + "3"), "2 conv -c 4 -k 6 -g 2 -m trans -F 1 -S 0;");
}

TEST(Workload, GivesALoggedPoolingTheIndicesThatItNeeds) {
    const auto forward = [](const std::string& flags) {
        return parse_workload(logged + "pool -y 1 -x 1 " + flags, "file", {}).problems[0].summary;
    };
    const auto index_bytes = [&](const std::string& flags, int size) {
        return forward(fmt::format("-M 1 --input 1x1x1x{} {}", size, flags)).bytes / size - 8;
    };
    EXPECT_EQ(index_bytes("-F 0", 254), 1);
    EXPECT_EQ(index_bytes("-F 0", 255), 2);
    EXPECT_EQ(index_bytes("-F 0", 65535), 4);
    EXPECT_EQ(index_bytes("-F 1", 255), 0);
    EXPECT_EQ(index_bytes("-F 1 --do_backward 1", 255), 2);
    EXPECT_EQ(index_bytes("-F 1 -I miopenIndexUint64", 255), 8);
    EXPECT_EQ(forward("--input 2x3x4x5,60x1x15x3").layout, "NHWC");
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
    EXPECT_EQ(left_out("MIOpenDriver rnn_seqfp16 -M 0\nCBAInfer\nrnn_seqfp16 -M 1",
                       {.choices = {Direction::backward_data}}),
              "left out 2 lines: tandem has no rnn_seqfp16 command (first at line 2);"
              "left out 1 line: CBAInfer has no such direction (line 3);");
}

TEST(Workload, GoesOnPastTheCommandsThatItLacks) {
    for (const std::string name : {"rnn_seq", "sumbfp16"})
        EXPECT_TRUE(holds(left_out(name + " -D 4"), "tandem has no " + name));
}

TEST(Workload, TellsTheDriversCatFromTheSystems) {
    const Workload workload = parse_workload("cat -n log\ncat | wc\ncat -1 2x3 -2 4x3", "file", {});
    ASSERT_EQ(workload.problems.size(), 1);
    EXPECT_EQ(workload.problems[0].summary.shape, "6x3 from 2");
}

TEST(Workload, ReportsALoggedLineThatCannotReplay) {
    const std::vector<std::pair<std::string, std::string>> cases{
        {logged + "conv -n 6Epoch 3", "--batchsize takes a whole number"},
        {logged + "conv -n 6 45%", "expected a flag, not '45%'"},
        {logged + "conv -n 0 -t 1Epoch 3", "--batchsize takes a whole number"},
        {logged + "conv -t 1 -n", "-n needs a value"},
        {"#12 0.532 " + logged + "conv -n -t 1", "-n needs a value"},
        {logged + "conv --in_layout NCHWc", "--in_layout takes one of"},
        {logged + "conv -n 2000000000 -H 2000000000 -W 2000000000", "a tensor's size overflows"},
        {logged + "reducefp -D 4,5 -R ", "-R needs a value"},
        {logged + "reduceint8 -D 4,5 -R 1", "unknown command 'reduceint8'"},
        {logged + "??? -M 0 --input 1x1x4x4,16x16x4x1", "the command has no name"},
        {logged + " -F 1 -d 4", "the command has no name"},
        {logged + "dropout -F 1 -d 4", "MIOpen logs the rank"},
        {logged, "no command follows"},
        {R"(["./bin/MIOpenDriver", "conv"])", "no command follows"},
        {"./MIOpenDriver convfp8 -n 2", "unknown command 'convfp8'"},
        {"./MIOpenDriver conv -t 1 n 3", "expected a flag, not 'n'"},
    };
    for (const auto& [line, cause] : cases)
        EXPECT_TRUE(holds(left_out(line), "left out 1 line: " + cause));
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
        {"conv --batch 3", "conv has no flag --batch"},
        {"conv -n 0", "--batchsize takes a whole number from 1 to 2147483647, not '0'"},
        {"conv -n 2.5", "--batchsize takes a whole number"},
        {"conv -c 99999999999999999999", "--in_channels takes a whole number"},
        {"conv -n 2000000000 -H 2000000000 -W 2000000000", "a tensor's size overflows 64 bits"},
        {"conv -g 2", "2 groups do not divide 3 input and 32 output channels"},
        {"conv -I NWHC", "--in_layout takes one of NCHW"},
        {"conv -I NDHWC", "the layout NDHWC does not suit 2 spatial axes"},
        {"conv --in_d 8", "--in_d needs --spatial_dim 3"},
        {"conv -_ 3 --conv_stride_d 0", "--conv_stride_d cannot be 0"},
        {"pool -W 1x1x4x4x4 -s 0", "--pool_stride_d cannot be 0"},
        {"conv -c 4 -k 3 -g 2 -m trans", "2 groups do not divide 4 input and 3 output channels"},
        {"layernorm -X 2x8 -c 4", "--input and -c"},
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
        {"conv # \u00d73", "a weight is a whole number"},
        {"conv # \xd7 3", "a weight is a whole number"},
        {"conv -t 1#X3", "--time takes a whole number"},
        {"conv # x 3", "a weight is a whole number"},
        {"conv # (x3)", "a weight is a whole number"},
        {"conv # *3", "a weight is a whole number"},
        {"conv # 3x", "a weight is a whole number"},
        {"conv # 3 times", "a weight is a whole number"},
        {"conv # x1e3", "a weight is a whole number"},
        {"convfp61 -I NHWC -n 3 -c 4", "unknown command 'convfp61'"},
        {"convfp61", "unknown command 'convfp61'"},
        {"convfp16-n 3 -c 4", "unknown command 'convfp16-n'"},
        {"Conv --batchsize=3", "unknown command 'Conv'"},
        {"bnrom -L NHWC", "unknown command 'bnrom'"},
        {"maxpool -W 2x3x8x8 -m max -y 2", "unknown command 'maxpool'"},
        {"batchnorm -L NHWC -n 3", "unknown command 'batchnorm'"},
        {"tandem pooling -m avg", "unknown command 'pooling'"},
        {"[rank0]: comv -n 3", "unknown command 'comv'"},
        {"  -k 64 -y 3", "unknown command '-k'"},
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
    EXPECT_TRUE(holds(refusal("conv\nconv \0"s), "file, line 2: there is a NUL byte"));
    EXPECT_TRUE(holds(refusal(utf16("conv", false) + "x"), "byte 10 is not valid UTF-16"));
}

}  // namespace
}  // namespace tandem::driver

// The commands of the operators besides convolution and batch norm.
#include "tests/tools/shell.hpp"

namespace tandem::test {
namespace {

using OperatorCommands = InShell;

TEST_F(OperatorCommands, VerifyInEveryDirection) {
    write("operators.sh", R"(set -e
tandem pool -W 2x3x9x8,NCHW -p 1 -u 2 -I miopenIndexUint16 -M 1
tandem poolfp16 -W 2x3x5x9x8,NDHWC -m avg -z same
tandem pool -W 2x3x4x4,200x40x8x1 -m avg_in -O 2x3x2x2,NHWC
tandem pool -M 1 --input 1x3x16x16,768x256x16x1 -p 1 -u 2 -F 0
tandem softmax -n 2 -B 0.5 -a 2
tandem reduce -D 4,5,6 -O 3 -I 1
tandem reducefp16 -D 4,5,6 -O 1 -R 1 -A 2 -B 1
tandem lrn -n 2 -m cross -H 4
tandem dropoutbfp16 -d 3,50 -l 5
tandem layernorm -X 3x4x5x6 -m 1 -o 2
tandem addlayernorm -X 3x4x5x6
tandem groupnormfp16 -X 3x6x5x6 -m 1
tandem t5layernorm -X 3x40 -m 1
tandem ctc -k 20,15 -l 5,3,2
tandem rnn -m lstm -l 2 -r 1 -k 4 -n 8,8,5,2 -W 8 -H 6 -b 1 -U 1 -P 0.2
tandem rnn -m gru -c 1 -k 3 -q 1 -n 3,2
)");
    const Outcome outcome = run("sh operators.sh");
    EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
    for (const char* pass :
         {"Forward Pooling", "Backward Softmax", "Forward Reduction Indices", "Backward LRN",
          "Backward Dropout", "Backward LayerNorm dw", "Forward AddLayerNorm", "Forward GroupNorm",
          "Backward T5LayerNorm", "Forward CTC Gradient", "Backward RNN Weights"}) {
        EXPECT_TRUE(holds(outcome.out, std::string(pass) + " Verifies on CPU and GPU"));
    }
}

TEST_F(OperatorCommands, VerifyTheSmallOperatorsAndReplayTheirLog) {
    write("work", R"(catint8 -1 2x3 -2 2x5 -3 2x1 -d 1
glufp16 -D 2x6x3x3 -R 1 -F 0 --layout NHWC
rope -X 2x3x4 --table 4 -F 0
prelu -D 2x3x4 -P 3
getitem -O 4x9 -N 8x5x3 -D 9,9 -1 2 -2 2 -3 1,2 -4 1 -5 0x0x8x2 -6 1
kthvalue -D 4x9x2 -d -2 -k 3 -K 1
reducecalculation -X 4x5x6 -N 1 -O 1
reduceextremebfp16 -X 4x5x6 -R 2 -O 4
adam -d 50 -1 0.8 -a 1 -m 1
transformersampadamw -d 5x10 -c 0
ampadamw -d 50 -f 1
softmarginloss -D 4x5 -R mean -F 0
multimarginloss -D 4x5 -R sum --power 2
pointwise -Y 2x3x4 -A 3x1 -B 4 -o less
pointwiseint32 -Y 2x3x4 -o cast --out_type bf16
pointwisefp16 -Y 2x3x4 -B 1 -o where
gather -X 5x6 -I 2x3 -d 1 --index_type int32
pad -X 3x4 -Y 2x6 -p -1,1 -m wrap
resize -X 3x4 -Y 5x3 -m ceil -c align_corners
)");
    write("replay.sh", R"(set -e
export MIOPEN_ENABLE_LOGGING_CMD=1 MIOPEN_LOG_LEVEL=7
keys() { sed -n 's/.* runs //p' "$1" | sort -u; }
tandem run work 2>first
sed -n 's/.*Command .*MIOpenDriver //p' first | sort -u | tandem run - 2>second
keys first >posed
keys second | diff posed -
)");
    const Outcome outcome = run("sh replay.sh");
    EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
    EXPECT_TRUE(holds(outcome.out, "Verified against the reference: 22 of 22."));
    EXPECT_TRUE(holds(read("posed"), "getitem backward: slots=31 dy=fp32:4x9/9x1"));
}

TEST_F(OperatorCommands, VerifyMatrixProducts) {
    const Outcome plain = run("tandem gemm -m 70 -k 40 -n 72 -v 1 -V 1 -t 1");
    EXPECT_EQ(plain.status, 0) << plain.out << plain.err;
    EXPECT_TRUE(matches(plain.out, "\nGPU Kernel Time Gemm Elapsed: [0-9.]+ ms\n"));
    EXPECT_TRUE(holds(plain.out, "Forward GEMM Verifies on CPU and GPU (err="));

    write("work", R"(gemmbfp16 -m 5 -k 9 -n 7 -b 3 -u 1 -C 1 -A 2 -B 1 --broadcast b --out_type fp32
gemmint8 -m 5 -k 9 -n 7 -A 0.01 --bias 1 --residual 1 --activMode 3 --out_type int8
)");
    const Outcome packed = run("tandem run work --pack-weights --batch 2");
    EXPECT_EQ(packed.status, 0) << packed.out << packed.err;
    EXPECT_TRUE(matches(packed.out, "gemm b2 m5 n7 k9 +fwd +bf16 NTT "));
    EXPECT_TRUE(holds(packed.out, "Verified against the reference: 2 of 2."));
}

TEST_F(OperatorCommands, AreTimedOnRequest) {
    write("requests", "softmax -n 2 -F 1\nsoftmax -n 2 -F 1\nsoftmax -n 2\n");
    const Outcome outcome = run("tandem time <requests");
    EXPECT_TRUE(matches(outcome.out, R"(^(\{"solver":"Softmax\w+","time_ms":[-0-9.e]+\}\s){2}$)"));
    EXPECT_TRUE(holds(outcome.err, "'softmax -n 2' has several passes"));
    EXPECT_EQ(outcome.status, 2);
}

TEST_F(OperatorCommands, VerifyReluNetworksWhoseSumsRoundAcrossZero) {
    for (const std::string command :
         {"rnnbfp16 -m relu -k 10", "rnnfp16 -m relu -k 20 -n 16 -l 2 -b 1",
          "rnnbfp16 -m relu -k 9 -n 8,8,7,5 -l 3 -r 1 -b 1 -U 1 -P 0.2"}) {
        const Outcome outcome = run("tandem " + command);
        EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
    }
}

TEST_F(OperatorCommands, PoseTheSameProblemsFromTheLog) {
    write("work", R"(pool -W 2x3x20x20 -y 20 -x 20 -F 1 --do_backward 0
pool -W 2x3x9x8,NHWC -I miopenIndexUint16 -M 1
pool -W 2x3x5x9x8,NDHWC -m avg
softmax -n 2 -H 4 -W 5 --layout NHWC -a 2 -B 0.5
reduce -D 2,3,4,5 -R 2 -O 3 -I 1 -A 3 --layout NHWC
reduce -D 2,3,4 -R 1
lrn -n 2 -H 4 -W 5 --layout NHWC
lrn -n 2 -H 4 -W 5 -F 1 --do_backward 0
dropout -d 2,3,4,5,6 --layout NDHWC
layernorm -X 2x3x4x5 -m 1 -o 2 --layout NHWC
addlayernorm -X 2x3x4x5 --layout NHWC
groupnorm -X 2x6x4x5 --layout NHWC
t5layernorm -X 2x3x4x5 --layout CHWN
ctc -k 20,15 -l 5,3,2
rnn -m gru -k 2 -W 4 -H 4 -q 1
gemm -m 70 -k 40 -n 72 -v 1
gemmbfp16 -m 5 -k 9 -n 7 -b 3 -u 1 -C 1 -B 1 --broadcast b --out_type fp32
gemmint8 -m 5 -k 9 -n 7 -b 2 --bias 1 --residual 1 --activMode 3 --out_type int8
attention -n 2 -H 4 --key_heads 2 -q 5 -k 7 -d 8 --value_size 9 -c 2 --bias keys -p 0.25 --key_lengths 1
attention -H 2 -q 5 -k 7 -d 8 --order BHSD -F 1 --do_backward 0
mha -H 2 -q 5 -k 7 -d 8 -c 1 -F 1
)");
    write("replay.sh", R"(set -e
export MIOPEN_ENABLE_LOGGING_CMD=1 MIOPEN_LOG_LEVEL=7
keys() { sed -n 's/.* runs //p' "$1" | sort -u; }
each() { while read -r line; do tandem $line -i 1; done; }
each <work 2>first
sed -n 's/.*Command .*MIOpenDriver //p' first | sort -u | each 2>second
keys first >posed
keys second | diff posed -
)");
    const Outcome outcome = run("sh replay.sh");
    EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
    EXPECT_TRUE(holds(read("posed"), "softmax: input=fp32:2x3x4x5/60x1x15x3"));
    EXPECT_TRUE(holds(read("posed"), "window=20x20 pads=0x0 strides=1x1 index_bytes=0"));
}

TEST_F(OperatorCommands, KeepTheColumnsOfTheirHelpApart) {
    EXPECT_TRUE(matches(run("tandem pool --help").out, "--input +100x3x32x32,NCHW  lengths"));
    EXPECT_TRUE(matches(run("tandem reduce --help").out, "--DimLengths +100,60,16,240  the input"));
}

TEST_F(OperatorCommands, NameWhatIsWrongWithAFlag) {
    const auto refuses = [&](const std::string& command, std::string_view cause) {
        const Outcome outcome = run("tandem " + command);
        EXPECT_NE(outcome.status, 0);
        EXPECT_TRUE(holds(outcome.err, cause));
    };
    refuses("pool -W 2x3x4", "--input needs 4 or 5 lengths");
    refuses("reduce -D 4,,6", "--DimLengths takes a list of whole numbers");
    refuses("reduce -D 4,6 -R 2", "names the axis 2");
    refuses("groupnorm -X 2x4x5 -g 3", "do not make 3 groups");
    refuses("glu -D 3x4", "needs an even length");
    refuses("kthvalue -d 3", "256x4x2 has no such axis");
    refuses("prelu -F 1", "only a backward pass");
    refuses("getitem -3 0,1", "--dims has 2 numbers, but --indexcount is 1");
    refuses("ctc -F 0", "--forw takes only 1, not '0'");
    refuses("rnn -k 2 -n 1,2", "may not grow");
}

}  // namespace
}  // namespace tandem::test

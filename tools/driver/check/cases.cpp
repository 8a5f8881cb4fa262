#include "driver/check/cases.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "driver/workload.hpp"

namespace tandem::driver::check {
namespace {

struct Cases {
    std::string_view solver;
    std::string_view workload;
};

// The slowest to compile come first, so that the workers end together.
constexpr auto table = std::to_array<Cases>({
    {"ConvClblastGemm", "conv -n 2 -c 5 -H 9 -W 7 -k 6 -p 1 -q 1 -F 1"},
    {"MatmulClblast", "gemm -m 19 -n 21 -k 300 -v 1 --bias 1"},
    {"RnnTuned", "rnnfp16 -m lstm -k 3 -n 132 -W 64 -H 128 -b 1"},
    {"ConvHopper", R"(
        convfp16 -n 40 -c 72 -H 28 -W 28 -k 72 -y 1 -x 1 -I NHWC -f NHWC -O NHWC -F 3
        convbfp16 -n 3 -c 40 -H 15 -W 13 -k 70 -p 1 -q 1 -u 2 -v 2 -I NHWC -f NHWC -O NHWC -F 3
        convfp16 -n 1 -c 264 -H 7 -W 7 -k 136 -p 1 -q 1 -I NHWC -f NHWC -O NHWC -F 1
        convbfp16 -n 9 -c 16 -H 27 -W 29 -k 72 -y 1 -x 1 -I NHWC -f NHWC -O NHWC -F 1 --statistics 1
        convfp16 -n 4 -c 24 -H 16 -W 16 -k 70 -p 1 -q 1 -F 1
        convfp16 -n 40 -c 24 -H 14 -W 14 -k 72 -p 1 -q 1 -F 1
        conv -n 2 -c 40 -H 14 -W 14 -k 72 -y 1 -x 1 -M 0 -F 1
        CBAInferfp16 -n 3 -c 40 -H 14 -W 14 -k 72 -p 1 -q 1 -I NHWC -f NHWC -O NHWC -J 4)"},
    {"ConvHopperPlanes", R"(
        convfp16 -n 5 -c 72 -H 20 -W 22 -k 72 -y 1 -x 1 -F 1
        convfp16 -n 3 -c 40 -H 14 -W 16 -k 72 -p 1 -q 1 -F 1
        convbfp16 -n 3 -c 40 -H 15 -W 16 -k 40 -p 1 -q 1 -u 2 -v 2 -F 3)"},
    {"ConvHopperWeights", R"(
        convfp16 -n 6 -c 72 -H 14 -W 14 -k 72 -p 1 -q 1 -I NHWC -f NHWC -O NHWC -F 4
        convbfp16 -n 5 -c 40 -H 7 -W 7 -k 40 -p 1 -q 1 -F 4
        convfp16 -n 7 -c 72 -H 14 -W 14 -k 40 -y 1 -x 1 -F 4)"},
    {"ConvHopperPlaneWeights", "convfp16 -n 5 -c 40 -H 28 -W 28 -k 24 -p 1 -q 1 -F 4"},
    {"ConvFewChannels",
     "convfp16 -n 2 -c 3 -H 39 -W 41 -k 32 -p 1 -q 1 -I NHWC -f NHWC -O NHWC -F 1"},
    {"ConvNarrow", R"(
        convfp16 -n 3 -c 40 -g 10 -H 15 -W 13 -k 40 -p 1 -q 1 -I NHWC -f NHWC -O NHWC -F 1
        convbfp16 -n 2 -c 48 -g 2 -H 15 -W 13 -k 40 -p 1 -q 1 -u 2 -v 2 -F 2)"},
    {"ConvNarrowWeights",
     "convfp16 -n 3 -c 40 -g 5 -H 15 -W 13 -k 40 -p 1 -q 1 -I NHWC -f NHWC -O NHWC -F 4"},
    {"ConvMatrixCoreTransposed", "convfp16 -n 4 -c 40 -H 15 -W 14 -k 72 -p 1 -q 1 -u 2 -v 2"},
    {"ConvMatrixCore", R"(
        convfp16 -n 3 -c 40 -H 14 -W 14 -k 72 -p 1 -q 1 -I NHWC -f NHWC -O NHWC
        convbfp16 -n 2 -c 35 -H 15 -W 13 -k 70 -p 1 -q 1 -u 2 -v 2 -F 1
        CBAInferfp16 -n 3 -c 40 -H 14 -W 14 -k 72 -p 1 -q 1 -I NHWC -f NHWC -O NHWC -J 4)"},
    {"ConvTiled", R"(
        conv -n 2 -c 19 -H 15 -W 13 -k 70 -p 1 -q 1 -F 1
        convfp16 -n 1 -c 520 -H 1 -W 3 -k 8 -y 1 -x 1 -I NHWC -f NHWC -O NHWC -F 1
        CBAInfer -n 1 -c 520 -H 1 -W 3 -k 3 -y 1 -x 1 -J 4)"},
    {"ConvCpuVector", R"(
        conv -n 2 -c 35 -H 15 -W 13 -k 70 -p 1 -q 1 -u 2 -v 2
        conv -n 2 -c 35 -H 15 -W 13 -k 70 -p 1 -q 1 -I NHWC -f NHWC -O NHWC
        CBAInfer -n 2 -c 35 -H 15 -W 13 -k 70 -y 1 -x 1 -I NHWC -f NHWC -O NHWC -J 4)"},
    {"ConvCpuWinograd", "conv -n 2 -c 43 -H 15 -W 13 -k 70 -p 1 -q 1"},
    {"ConvCpuDepthwise",
     "conv -n 2 -c 40 -g 40 -H 15 -W 13 -k 40 -p 1 -q 1 -I NHWC -f NHWC -O NHWC -F 5"},
    {"ConvCpuDepthwisePlanes", "conv -n 2 -c 6 -g 6 -H 19 -W 37 -k 6 -p 1 -q 1 -F 5"},
    {"ConvCpuGroupLanes", "conv -n 2 -c 21 -g 21 -H 15 -W 13 -k 42 -p 1 -q 1 -u 2 -v 2"},
    {"ConvWinograd3x3", "conv -n 2 -c 19 -H 15 -W 13 -k 40 -p 1 -q 1 -F 1"},
    {"ConvWinogradRxS",
     "convfp16 -n 2 -c 11 -H 12 -W 9 -k 12 -y 5 -x 5 -I NHWC -f NHWC -O NHWC -F 2"},
    {"ConvWinogradWeights", "conv -n 3 -c 11 -H 9 -W 10 -k 12 -p 1 -q 1 -F 4"},
    {"Conv1x1", "conv -n 2 -c 40 -H 14 -W 14 -k 70 -y 1 -x 1 -F 1"},
    {"ConvDirect", "conv -n 2 -c 9 -H 19 -W 21 -k 20 -p 1 -q 1 -F 1"},
    {"ConvDepthwise",
     "convfp16 -n 2 -c 40 -g 40 -H 15 -W 13 -k 40 -p 1 -q 1 -I NHWC -f NHWC -O NHWC -F 1"},
    {"ConvDepthwisePatch",
     "convfp16 -n 2 -c 40 -g 40 -H 15 -W 13 -k 40 -y 5 -x 5 -p 2 -q 2 -I NHWC -f NHWC -O NHWC -F "
     "1"},
    {"ConvDepthwisePatchWeights",
     "conv -n 2 -c 19 -g 19 -H 15 -W 13 -k 19 -y 5 -x 5 -p 2 -q 2 -F 4"},
    {"ConvDepthwisePlanes", "convfp16 -n 2 -c 6 -g 6 -H 18 -W 24 -k 6 -p 1 -q 1 -u 2 -v 2 -F 3"},
    {"ConvDepthwisePlaneWeights", "conv -n 2 -c 6 -g 6 -H 19 -W 20 -k 6 -p 1 -q 1 -F 4"},
    {"ConvOverlapAdd", "conv -n 2 -c 35 -H 7 -W 9 -k 2 -y 5 -x 4 -p 1 -u 3 -v 2 -m trans -F 1"},
    {"ConvDepthwiseWeights", "conv -n 2 -c 6 -g 6 -H 19 -W 21 -k 6 -p 1 -q 1 -u 2 -v 2 -F 4"},
    {"ConvGeneral", R"(
        conv -n 2 -c 6 -g 2 -H 9 -W 7 -k 10 -p 1 -q 1 -u 2 -v 2
        convfp16 -n 2 -c 5 -H 9 -W 7 -k 6 -l 2 -j 2 -I NHWC -f NHWC -O NHWC
        convbfp16 -n 2 -c 5 -H 9 -W 7 -k 6 -m trans -u 2 -v 2
        CBAInfer -n 2 -c 5 -H 9 -W 7 -k 6 -J 0
        conv -n 2 -c 5 -H 9 -W 7 -k 6 -F 1 --statistics 1
        convint8 -n 2 -c 8 -H 9 -W 7 -k 8 -F 1
        convfp64 -n 2 -c 5 -H 9 -W 7 -k 6 -F 1)"},
    {"MatmulHopper", R"(
        gemmbfp16 -m 300 -n 264 -k 136 -v 1 --bias 1 --activMode 3
        gemmfp16 -m 40 -n 72 -k 2056 -b 2 -u 1
        gemm -m 136 -n 70 -k 72 -v 1 --math_type 0)"},
    {"MatmulMatrixCore", R"(
        gemmfp16 -m 150 -n 136 -k 72 -v 1 --bias 1 --activMode 3
        gemmbfp16 -m 37 -n 35 -k 2051 -b 2 -u 1)"},
    {"MatmulTiled", R"(
        gemm -m 70 -n 67 -k 1051 -v 1 --bias 1
        gemmint8 -m 70 -n 67 -k 75 -b 2)"},
    {"MatmulFewRows", "gemmbfp16 -m 3 -n 70 -k 4104 -v 1 --bias 1"},
    {"MatmulCpuVector", R"(
        gemm -m 70 -n 67 -k 651 -v 1 --bias 1
        gemm -m 70 -n 67 -k 651 -v 1 --bias 1 --pack_weights 1)"},
    {"MatmulCpuFewRows", "gemm -m 3 -n 67 -k 651 -v 1 --bias 1"},
    {"MatmulGeneral", "gemm -m 9 -n 7 -k 35 -b 2 -u 1 -B 1 --bias rows --residual 1"},
    {"AttentionMatrixCore", R"(
        attentionbfp16 -H 4 --key_heads 2 -q 70 -k 150 -d 64 -c 2
        attentionfp16 -H 2 -q 1 -k 1100 -d 128 --key_lengths 1 -F 1)"},
    {"AttentionTiled", "attention -H 2 -q 37 -k 70 -d 32 -c 2"},
    {"AttentionCpuVector", "attention -H 2 -q 70 -k 101 -d 40 -c 2"},
    {"AttentionCpuFewQueries", "attention -H 4 --key_heads 2 -q 1 -k 101 -d 48 -F 1"},
    {"AttentionGeneral", "attention -n 2 -H 2 -q 5 -k 7 -d 35 --bias keys --key_lengths 1 -p 0.25"},
    {"MhaTuned", "mha -H 2 -q 37 -k 70 -d 32"},
    {"MhaGeneral", "mha -H 2 -q 5 -k 7 -d 9 -c 1"},
    {"BatchNormCpu", R"(
        bnorm -n 3 -c 40 -H 13 -W 15 -m 1 -F 1 -s 1 -r 1 -L NHWC
        bnorm -n 3 -c 40 -H 13 -W 15 -m 1 -b 1 -s 1 -L NHWC
        bnorm -n 3 -c 40 -H 13 -W 15 -m 1 -F 1 -s 1 -r 1)"},
    {"BatchNormPacked", R"(
        bnormfp16 -n 3 -c 40 -H 13 -W 15 -m 1 -F 1 -s 1 -r 1 -L NHWC
        bnormfp16 -n 3 -c 40 -H 13 -W 15 -m 1 -b 1 -s 1 -f 3 -L NHWC
        bnormfp16 -n 3 -c 40 -H 13 -W 15 -m 1 -F 1 -s 1 -r 1 -L NHWC --statistics 1
        bnormfp16 -n 3 -c 40 -H 13 -W 15 -m 1 -F 1 -f 3 -L NHWC --residual 1 --mask 1
        bnorm -n 8 -c 3 -H 32 -W 34 -m 1 -F 1 -s 1 -r 1)"},
    {"BatchNormGeneral", R"(
        bnorm -n 3 -c 5 -H 9 -W 7 -m 1 -F 1 -s 1 -r 1
        bnorm -n 3 -c 5 -H 9 -W 7 -m 1 -F 1 -f 3 --residual 1 --mask 1
        bnormfp16 -n 3 -c 5 -H 9 -W 7 -m 1 -b 1 -s 1 -L NHWC)"},
    {"RnnGeneral", R"(
        rnn -m lstm -l 2 -k 3 -n 3,2,1 -W 5 -H 7 -r 1 -b 1
        rnn -m gru -k 3 -n 3,2,1 -W 5 -H 7 -q 1)"},
    {"LayerNormCpu", R"(
        layernorm -X 61x269 -o 1 -m 1 -F 1
        layernorm -X 131x269 -o 1 -m 1 -F 2
        groupnorm -X 1x36x45x47 -g 4 -m 1 --layout NHWC)"},
    {"LayerNormTuned", "layernormfp16 -X 37x1000 -o 1 -m 1"},
    {"LayerNormGeneral", R"(
        layernorm -X 3x70 -o 1 -m 1
        addlayernorm -X 3x70 -o 1 -m 1
        t5layernorm -X 3x70 -m 1
        groupnorm -X 2x4x3x5 -g 2 -m 1)"},
    {"PoolingCpu", R"(
        pool -W 1x83x15x14,NHWC -p 1 -q 1 -u 2 -v 2
        pool -W 3x19x7x7,NCHW -m avg -y 7 -x 7 -F 2
        pool -W 3x19x17x18,NCHW -p 1 -q 1 -u 2 -v 2 -F 2)"},
    {"PoolingTuned", R"(
        poolfp16 -W 2x32x23x23,NHWC -p 1 -q 1 -u 2 -v 2
        pool -W 2x31x23x24,NCHW -p 1 -q 1 -u 2 -v 2)"},
    {"PoolingGeneral", R"(
        pool -W 2x3x9x7,NCHW -p 1 -q 1 -u 2 -v 2
        poolfp16 -W 2x3x9x7,NHWC -m avg)"},
    {"SoftmaxCpu", "softmax -n 61 -c 269 -H 1 -W 1"},
    {"SoftmaxTuned", "softmaxfp16 -n 17 -c 1000 -H 1 -W 1"},
    {"SoftmaxGeneral", "softmax -n 3 -c 70 -H 2 -W 3 -a 2"},
    {"ReduceCpu", R"(
        reduce -D 140003 -R 0
        reduce -D 61,269 -R 0 -O 3 -I 1)"},
    {"ReduceTuned", R"(
        reduce -D 3,17000 -R 1
        reduce -D 64,1000 -R 1 -O 3 -I 1
        reduce -D 1500,12 -R 1 -O 1)"},
    {"ReduceGeneral", "reduce -D 3,700 -R 1 -O 3 -I 1"},
    {"PointwiseTuned", "glufp16 -D 34x1000 -R 1 -F 2"},
    {"PointwiseGeneral", R"(
        glu -D 6x35 -F 0
        cat --input1 3x5 --input2 3x8 -d 1
        softmarginloss -D 7x9 -C 0 -R mean -F 2
        pointwisebfp16 -Y 4x5x6 -A 5x1 -B 4x1x6 -o pow
        pointwiseint64 -Y 77 -o cast --out_type fp16
        gather -X 9x7 -I 3x4)"},
    {"AdamTuned", "adamwfp16 -d 17x1000 -a 1 -W 0.1"},
    {"AdamGeneral", "transformersampadamw -d 7x45 -W 0.1"},
    {"RopeTuned", "ropebfp16 -X 3x5x18x64"},
    {"RopeGeneral", "rope -X 3x2x5x3 -F 0"},
    {"TermSumTuned", "prelufp16 -D 4x3x40x36 -P 3"},
    {"TermSumGeneral", R"(
        prelu -D 4x3x9 -P 3
        softmarginloss -D 7x300 -R mean
        multimarginloss -D 9x70 -R sum --power 2)"},
    {"KthvalueTuned", "kthvaluefp16 -D 17x1000 -k 400"},
    {"KthvalueGeneral", "kthvalue -D 3x70x2 -d 1 -k 30"},
    {"GetitemTuned", "getitemfp16 -O 70x256 -N 30x256"},
    {"GetitemGeneral", "getitem -O 3x70 -N 3x5x4 --indexcount 2 --dimcount 2 --dims 1,2"},
    {"ResampleTuned", "resizefp16 -X 2x16x11x13 -Y 2x16x23x25 --layout NHWC"},
    {"ResampleGeneral", R"(
        resize -X 2x3x5x7 -Y 2x3x8x4
        pad -X 2x3x5x7 -Y 2x3x9x8 -p 0,0,3,-1 -m reflect)"},
    {"CtcGeneral", "ctc -n 2 -k 6,4 -l 3,1 -c 4"},
    {"LrnGeneral", "lrn -n 2 -c 7 -H 5 -W 3 -m cross"},
    {"DropoutTuned", "dropoutfp16 -d 17,1000 --state_evo 1"},
    {"DropoutGeneral", "dropout -d 7,30"},
    {"ElementwiseTransposing", "tensorop -n 2 -c 36 -H 22 -W 23 -o 6 -O NHWC"},
    {"ElementwisePacked", R"(
        tensoropfp16 -n 2 -c 9 -H 28 -W 36 -o 2 --broadcast 1
        activ -n 2 -c 9 -H 28 -W 36 -m 2 -F 1)"},
    {"ElementwiseGeneral", R"(
        activ -n 2 -c 3 -H 5 -W 7 -m 2
        tensoropbfp16 -n 2 -c 3 -H 5 -W 7 -o 3
        bnorm -n 2 -c 3 -H 5 -W 7 -m 1 -F 2 -r 1)"},
});

}  // namespace

std::vector<std::string_view> checked_solvers() {
    std::vector<std::string_view> solvers(table.size());
    std::ranges::transform(table, solvers.begin(), &Cases::solver);
    return solvers;
}

std::vector<Command> cases_of(std::string_view solver) {
    const auto* const cases = std::ranges::find(table, solver, &Cases::solver);
    if (cases == table.end()) throw UsageError(fmt::format("there is no solver {}", solver));
    std::vector<Command> passes;
    for (const Problem& problem :
         parse_workload(std::string(cases->workload), std::string(solver), {}).problems) {
        passes.push_back(problem.command);
    }
    return passes;
}

}  // namespace tandem::driver::check

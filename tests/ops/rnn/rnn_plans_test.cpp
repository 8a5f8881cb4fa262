// What plans alone show of recurrent networks too large to run: their offsets, space and work.
#include <gtest/gtest.h>

#include "core/ops/rnn/problem.hpp"
#include "tests/compile/targets.hpp"

namespace tandem::test {
namespace {

rnn::Problem problem_of(const rnn::Network& network, rnn::Pass pass, int64_t width,
                        const std::vector<int>& lengths,
                        miopenRNNBaseLayout_t layout = miopenRNNDataSeqMajorNotPadded) {
    const rnn::Sequences x{network.type, layout, std::ranges::max(lengths), width, lengths};
    rnn::Sequences y = x;
    y.width = network.width(1);
    return {network, pass, x, y};
}

TEST(RnnPlans, ALargeNetworkReachesTheFarEndOfItsWorkspace) {
    const rnn::Problem problem = problem_of({miopenLSTM, miopenHalf, 4, 1, 1024},
                                            rnn::Pass::backward_data, 300, std::vector(256, 512));
    const int64_t flow = problem.memory().flow * size_of(miopenHalf);
    ASSERT_GT(flow, int64_t{1} << 32);
    for (const DeviceFacts& device : made_up_gpus()) {
        int far_stores = 0;
        for (const Launch& launch : problem.solvers().front()->plan(problem, device, {}).launches) {
            for_each_buffer(launch, [&](const BufferArgument& buffer) {
                far_stores += buffer.slot == rnn::slot::workspace && buffer.offset == flow ? 1 : 0;
            });
        }
        EXPECT_GE(far_stores, problem.network.layers) << device.model;
    }
}

const rnn::Network bidirectional{miopenLSTM, miopenFloat, 2, 2, 256};

TEST(RnnPlans, SpaceAndWorkFollowTheVectors) {
    std::vector lengths(256, 12);
    lengths.front() = 2000;
    for (const rnn::Pass pass : {rnn::Pass::inference, rnn::Pass::training}) {
        const rnn::Memory even =
            problem_of(bidirectional, pass, 256, std::vector(256, 20)).memory();
        for (const miopenRNNBaseLayout_t layout :
             {miopenRNNDataSeqMajorNotPadded, miopenRNNDataSeqMajorPadded,
              miopenRNNDataBatchMajorPadded}) {
            const rnn::Problem ragged = problem_of(bidirectional, pass, 256, lengths, layout);
            EXPECT_LE(ragged.memory().workspace_bytes, even.workspace_bytes * 101 / 100);
            EXPECT_LE(ragged.memory().reserve_bytes, even.reserve_bytes);
            int multiplied = 0;
            for (int done = 0; done < ragged.steps; ++done)
                multiplied += ragged.schedule.running(done);
            EXPECT_EQ(multiplied, 16 * 256 + 1984);
        }
    }
}

TEST(RnnPlans, SimilarBatchesShareAPlanAndFitTheSpaceOfAFullOne) {
    const auto training = [](const std::vector<int>& lengths) {
        return problem_of(bidirectional, rnn::Pass::training, 256, lengths);
    };
    EXPECT_EQ(training({50, 41, 37, 20, 12, 3}).text(), training({50, 45, 33, 25, 10, 4}).text());
    const rnn::Memory full = training({33, 33, 33}).memory();
    const rnn::Memory nearly = training({33, 33, 32}).memory();
    EXPECT_LE(nearly.workspace_bytes, full.workspace_bytes);
    EXPECT_LE(nearly.reserve_bytes, full.reserve_bytes);
}

}  // namespace
}  // namespace tandem::test

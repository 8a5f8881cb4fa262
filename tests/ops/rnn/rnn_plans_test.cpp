// What plans alone show of recurrent networks too large to run: their offsets, space and work.
#include <cstring>

#include <gtest/gtest.h>

#include "core/ops/convolution/correlation.hpp"
#include "core/ops/rnn/problem.hpp"
#include "core/ops/rnn/product.hpp"
#include "tests/compile/targets.hpp"

namespace tandem::test {
namespace {

using convolution::Direction;

rnn::Problem problem_of(const rnn::Network& network, rnn::Pass pass, int64_t width,
                        const std::vector<int>& lengths,
                        miopenRNNBaseLayout_t layout = miopenRNNDataSeqMajorNotPadded) {
    const rnn::Sequences x{network.type, layout, std::ranges::max(lengths), width, lengths};
    rnn::Sequences y = x;
    y.width = network.width(1);
    return {network, pass, x, y};
}

template <class Kind>
bool has_argument(const Launch& launch, const auto& is_wanted) {
    return std::ranges::any_of(launch.arguments, [&](const Argument& argument) {
        const Kind* typed = std::get_if<Kind>(&argument);
        return typed != nullptr && is_wanted(*typed);
    });
}

bool has_wide_index(const Launch& launch) {
    return std::ranges::count(launch.program.definitions,
                              ProgramSpec::Definition{"WIDE_INDEX", 1}) > 0;
}

/// A tensor map holds a 64-bit address, so a kernel that uses one needs no offsets of its own.
void expect_reach(const Plan& plan, Slot far) {
    const auto is_far = [&](const BufferArgument& buffer) { return buffer.slot == far; };
    const auto maps_far = [&](const TensorMapArgument& map) { return is_far(map.buffer); };
    for (const Launch& launch : plan.launches) {
        EXPECT_TRUE(has_wide_index(launch) || has_argument<TensorMapArgument>(launch, maps_far) ||
                    !has_argument<BufferArgument>(launch, is_far))
            << launch.program.file << " cannot reach matrix " << far;
    }
}

TEST(RnnPlans, ProductsReachMatricesFarIntoTheirBuffers) {
    const auto check = [](const DeviceFacts& device, Direction direction, int64_t rows,
                          int64_t width) {
        for (const Slot far : {0, 1, 2}) {
            std::array<rnn::Matrix, 3> matrices{
                {{0, 0, rows, width}, {1, 0, 4096, width}, {2, 0, rows, 4096}}};
            matrices.at(far).origin = int64_t{1} << 31;
            Plan plan;
            rnn::append_product(plan, direction, {matrices[0], matrices[1], matrices[2]},
                                miopenHalf, device, streaming::Variant::tuned);
            expect_reach(plan, far);
        }
    };
    for (const DeviceFacts& device : made_up_gpus()) {
        SCOPED_TRACE(device.architecture);
        for (const Direction direction :
             {Direction::forward, Direction::backward_data, Direction::backward_weights}) {
            for (const int64_t rows : {64, 8192}) {
                for (const int64_t width : {300, 1024}) check(device, direction, rows, width);
            }
        }
    }
}

/// Where a launch of a convolution's kernel starts to write, in elements; 0 for another launch.
int64_t output_offset(const Launch& launch) {
    kernel::Correlation shape{};
    for (const Argument& argument : launch.arguments) {
        const auto* value = std::get_if<ConstantArgument>(&argument);
        if (value != nullptr && value->bytes.size() == sizeof(shape))
            std::memcpy(&shape, value->bytes.data(), sizeof(shape));
    }
    return shape.output.offset;
}

TEST(RnnPlans, ALargeNetworkStoresItsDataGradient) {
    const rnn::Problem problem = problem_of({miopenLSTM, miopenHalf, 4, 1, 1024},
                                            rnn::Pass::backward_data, 300, std::vector(256, 512));
    const Plan plan = problem.solvers().front()->plan(problem, made_up_gpus().back(), {});
    int far_stores = 0;
    for (const Launch& launch : plan.launches) {
        const int64_t offset = output_offset(launch);
        if (offset <= kernel::max_narrow_index) continue;
        ++far_stores;
        const auto is_output = [&](const TensorMapArgument& map) {
            return map.buffer.offset == offset * size_of(miopenHalf);
        };
        EXPECT_TRUE(has_wide_index(launch) || has_argument<TensorMapArgument>(launch, is_output))
            << launch.program.file;
    }
    EXPECT_GT(far_stores, 0);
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

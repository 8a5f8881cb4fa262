// Handles on both backends live in one process, and give the same results.

#include <deque>

#include "tests/harness/on_device.hpp"

namespace tandem::test {
namespace {

using reference::packed;
using reference::random_integers;

/// Small integers sum exactly, so every device must give the same bits.
struct QueuedConvolution {
    explicit QueuedConvolution(const Device& device) : handle(device.name) {
        const support::ConvolutionDescriptor convolution({{1, 1}, {2, 2}, {1, 1}});
        const float alpha = 1;
        const float beta = 0;
        support::check(miopenConvolutionForward(
            handle, &alpha, x.descriptor, x.data(), w.descriptor, w.data(), convolution,
            miopenConvolutionFwdAlgoDirect, &beta, y.descriptor, y.data(), nullptr, 0));
    }

    support::Handle handle;
    support::DeviceTensor x{
        handle, random_integers(packed(miopenHalf, {2, 16, 9, 9}, miopenTensorNHWC), 1)};
    support::DeviceTensor w{
        handle, random_integers(packed(miopenHalf, {24, 16, 3, 3}, miopenTensorNHWC), 2)};
    support::DeviceTensor y{handle, packed(miopenHalf, {2, 24, 5, 5}, miopenTensorNHWC)};
};

TEST(BothBackends, AgreeInOneProcess) {
    std::deque<QueuedConvolution> runs;
    for (const Device& device : devices()) runs.emplace_back(device);
    if (runs.front().handle.device().backend == runs.back().handle.device().backend) {
        GTEST_SKIP() << "this run has devices of one backend only";
    }
    const std::vector<double> first = runs.front().y.read().values;
    EXPECT_NE(first, std::vector<double>(first.size()));
    for (const QueuedConvolution& run : runs) {
        EXPECT_EQ(run.y.read().values, first) << run.handle.device().name;
    }
}

}  // namespace
}  // namespace tandem::test

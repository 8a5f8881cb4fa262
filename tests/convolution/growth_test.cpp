// How the memory of the solvers' first guesses grows with the batch, on GPUs that are not there.
#include "core/solver/shortlist.hpp"
#include "tests/compile/layers.hpp"
#include "tests/compile/targets.hpp"
#include "tests/harness/on_device.hpp"

namespace tandem::test {
namespace {

/// Of the tensors and the temporary memory together.
int64_t bytes_needed(const Problem& problem, const DeviceFacts& device) {
    int64_t bytes = Shortlist::guess(problem, device).candidates.front().plan.temporary_bytes;
    for (const auto& operand : problem.operands()) bytes += operand.tensor.bytes();
    return bytes;
}

TEST(Growth, TenTimesTheBatchNeedsAtMostTenTimesTheMemory) {
    constexpr int factor = 10;
    const std::vector<Pass> usual = passes_of_workload(data_path("resnet50.txt"));
    const std::vector<Pass> large = passes_of_workload(data_path("resnet50.txt"), factor);
    for (const DeviceFacts& device : made_up_gpus()) {
        for (std::size_t index = 0; index < usual.size(); ++index) {
            EXPECT_LE(bytes_needed(*large[index].problem, device),
                      factor * bytes_needed(*usual[index].problem, device))
                << device.architecture << ": " << large[index].problem->text();
        }
    }
}

}  // namespace
}  // namespace tandem::test

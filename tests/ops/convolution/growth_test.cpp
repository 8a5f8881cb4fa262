// How the solvers' temporary memory grows with the batch, on GPUs that are not there.
#include "core/solver/shortlist.hpp"
#include "tests/compile/layers.hpp"
#include "tests/compile/targets.hpp"
#include "tests/harness/on_device.hpp"

namespace tandem::test {
namespace {

/// A longer sum may be split further, but only until the device is full.
constexpr int64_t bytes_of_further_splits = Plan::max_scratch_bytes;

void expect_proportion(const Problem& usual, const Problem& large, int factor,
                       const DeviceFacts& device) {
    SCOPED_TRACE(device.architecture + ": " + large.text());
    const Shortlist before = Shortlist::guess(usual, device);
    const Shortlist after = Shortlist::guess(large, device);
    EXPECT_LE(after.candidates.front().plan.temporary_bytes,
              factor * before.candidates.front().plan.temporary_bytes + bytes_of_further_splits);

    // The workspace serves any solver, and is 0 while the handle's own memory does.
    const int64_t most_before =
        std::max<int64_t>(before.workspace_bytes(), Plan::max_scratch_bytes);
    EXPECT_LE(after.workspace_bytes(), factor * most_before + bytes_of_further_splits);
}

TEST(TemporaryMemory, GrowsInProportionToTheBatchButForFurtherSplits) {
    const std::vector<Pass> usual = passes_of_workload(data_path("resnet50.txt"));
    for (const int factor : {2, 3, 10}) {
        const std::vector<Pass> large = passes_of_workload(data_path("resnet50.txt"), factor);
        for (const DeviceFacts& device : made_up_gpus()) {
            for (std::size_t index = 0; index < usual.size(); ++index) {
                expect_proportion(*usual[index].problem, *large[index].problem, factor, device);
            }
        }
    }
}

}  // namespace
}  // namespace tandem::test

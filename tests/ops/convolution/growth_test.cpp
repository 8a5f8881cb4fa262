// How the solvers' temporary memory grows with the batch, on GPUs that are not there.
#include <set>

#include "core/solver/shortlist.hpp"
#include "tests/compile/layers.hpp"
#include "tests/compile/targets.hpp"
#include "tests/harness/on_device.hpp"
#include "tests/ops/convolution/convolution_cases.hpp"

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

/// Adds the programs of an image decoder's kinds of layer, and says whether any was new.
bool meets_new_program(std::set<std::string>& programs, miopenTensorLayout_t layout, int64_t height,
                       int64_t width, const DeviceFacts& device) {
    struct Layer {
        int64_t channels, filters, taps, scale;
    };
    const std::size_t known = programs.size();
    for (const auto [channels, filters, taps, scale] : {Layer{4, 512, 3, 1},
                                                        {512, 512, 3, 1},
                                                        {512, 512, 3, 2},
                                                        {512, 256, 3, 4},
                                                        {512, 256, 1, 4},
                                                        {256, 128, 3, 8},
                                                        {128, 3, 3, 8}}) {
        const ConvolutionCase layer{.x = {1, channels, height * scale, width * scale},
                                    .w = {filters, channels, taps, taps},
                                    .pads = {taps / 2},
                                    .type = miopenBFloat16,
                                    .layouts = {layout}};
        const Shortlist shortlist = Shortlist::guess(layer.problem(), device);
        for (const Launch& launch : shortlist.candidates.front().plan.launches)
            programs.insert(launch.program.text());
    }
    return programs.size() > known;
}

TEST(NewSizesOfAnImage, SeldomNeedANewProgramOnHopper) {
    constexpr int first_sizes = 5;
    constexpr int later_sizes = 40;
    const std::vector<DeviceFacts> gpus = made_up_gpus();
    const DeviceFacts& hopper = *std::ranges::find(gpus, true, &DeviceFacts::has_warpgroup_unit);
    for (const miopenTensorLayout_t layout : {miopenTensorNCHW, miopenTensorNHWC}) {
        std::set<std::string> programs;
        int building = 0;
        for (int size = 0; size < first_sizes + later_sizes; ++size) {
            const bool builds = meets_new_program(programs, layout, 40 + size * 37 % 121,
                                                  40 + size * 58 % 121, hopper);
            if (builds && size >= first_sizes) ++building;
        }
        EXPECT_LE(10 * building, later_sizes) << "in the layout " << layout;
    }
}

}  // namespace
}  // namespace tandem::test

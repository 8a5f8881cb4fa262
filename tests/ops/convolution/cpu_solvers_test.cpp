// Cases that reach the edges of the CPU's solvers. They share a few programs, so they are cheap.
#include "core/api/handle.hpp"
#include "tests/ops/convolution/trial.hpp"
#include "tests/tuning/surroundings.hpp"

namespace tandem::test {
namespace {

using reference::Hardship;

constexpr miopenTensorLayout_t nhwc = miopenTensorNHWC;
constexpr Fusion residual_relu{.bias = true, .residual = true, .activation = relu};
const std::vector<Direction> to_weights{Direction::backward_weights};

// clang-format off
const std::vector<ConvolutionCase> cases{
    {.name = "dense", .x = {2, 32, 9, 11}, .w = {48, 32, 3, 3}, .pads = {1}, .layouts = {nhwc}, .directions = all_directions},
    {.name = "first_layer", .x = {1, 3, 9, 45}, .w = {21, 3, 3, 3}, .pads = {1}, .strides = {2}, .layouts = {nhwc}, .fusion = bias_relu},
    {.name = "depthwise", .x = {2, 21, 5, 19}, .w = {21, 1, 3, 3}, .pads = {1}, .groups = 21, .layouts = {nhwc}, .directions = all_directions},
    {.name = "depthwise_planes", .x = {2, 5, 9, 37}, .w = {5, 1, 3, 3}, .pads = {1}, .strides = {2}, .groups = 5, .directions = all_directions},
    // Patches.
    {.name = "distant_taps", .x = {2, 20, 9, 150}, .w = {9, 20, 3, 3}, .pads = {7, 70}, .dilations = {7, 70}, .directions = all_directions},
    {.name = "every_other_pixel", .x = {2, 40, 5, 37}, .w = {13, 40, 1, 1}, .strides = {2}, .directions = all_directions},
    {.name = "several_chunks_of_planes", .x = {3, 610, 7, 7}, .w = {19, 610, 1, 1}, .beta = 1, .fusion = residual_relu},
    {.name = "positions_as_filters", .x = {3, 13, 23, 25}, .w = {21, 13, 1, 1}, .directions = all_directions, .beta = 1},
    {.name = "positions_as_filters_with_residual", .x = {2, 5, 23, 25}, .w = {7, 5, 1, 1}, .fusion = {.residual = true, .activation = relu}},
    {.name = "patches_in_place", .x = {2, 3, 20, 36}, .w = {23, 3, 4, 4}, .strides = {4}, .layouts = {nhwc}, .directions = all_directions},
    {.name = "stride_past_an_item", .x = {1, 2, 400'000}, .w = {3, 2, 5}, .pads = {2}, .strides = {3001}},
    {.name = "split_k", .x = {4, 3, 90, 91}, .w = {5, 3, 3, 3}, .pads = {1}, .strides = {1, 2}, .directions = to_weights, .alpha = 2, .beta = 1},
    // Winograd.
    {.name = "winograd_planes", .x = {3, 21, 13, 27}, .w = {19, 21, 3, 3}, .pads = {1, 0}, .directions = all_directions, .alpha = 2, .beta = 1},
    {.name = "winograd_layers", .x = {2, 22, 5, 6, 7}, .w = {10, 11, 3, 3, 3}, .pads = {1}, .strides = {2, 1, 1}, .groups = 2, .layouts = {nhwc}, .directions = all_directions},
    {.name = "winograd_blocks", .x = {2, 270, 5, 7}, .w = {131, 270, 3, 3}, .pads = {1}, .layouts = {nhwc}, .directions = all_directions},
    {.name = "winograd_long_row", .x = {1, 5, 2, 301}, .w = {4, 5, 3, 3}, .pads = {1}, .fusion = residual_relu},
    // Segments.
    {.name = "segments_in_bands", .x = {2, 19, 6, 141}, .w = {19, 1, 3, 3}, .pads = {1}, .strides = {2}, .groups = 19, .layouts = {nhwc}, .directions = all_directions, .alpha = 2},
    {.name = "segments_in_padding", .x = {1, 32, 5, 6}, .w = {32, 1, 2, 3}, .pads = {5, 4}, .dilations = {3, 4}, .groups = 32, .layouts = {nhwc}, .directions = all_directions, .beta = 1},
    // Groups in the lanes.
    {.name = "multiplier", .x = {3, 19, 9, 11}, .w = {38, 1, 5, 5}, .pads = {2}, .strides = {2}, .groups = 19, .directions = all_directions, .beta = 1},
    {.name = "narrow_groups", .x = {2, 40, 7, 6}, .w = {30, 4, 3, 3}, .pads = {1}, .groups = 10, .layouts = {nhwc}, .directions = all_directions},
    {.name = "phases_in_boxes", .x = {1, 9, 4, 40, 70}, .w = {9, 1, 2, 4, 5}, .pads = {1}, .strides = {2, 3, 4}, .dilations = {1, 2, 2}, .groups = 9, .directions = all_directions},
    {.name = "channels_in_lanes", .x = {2, 32, 9, 11}, .w = {3, 32, 3, 3}, .pads = {1}, .fusion = residual_relu},
    {.name = "channels_in_lanes_transposed", .x = {2, 48, 7, 9}, .w = {48, 1, 5, 4}, .pads = {2, 1}, .strides = {3, 2}, .transposed = true, .layouts = {nhwc}, .beta = 1},
    {.name = "taps_in_chunks", .x = {2, 9, 20, 21}, .w = {9, 1, 19, 19}, .pads = {9}, .groups = 9, .fusion = residual_relu},
};

/// A CPU's chunks drift only on sums that an emulated GPU would take minutes for.
const std::vector<ConvolutionCase> long_sums{
    {.name = "weights", .x = {2, 1, 1024, 1024}, .w = {1, 1, 1, 1}, .directions = to_weights},
    {.name = "depthwise", .x = {1, 16, 256, 512}, .w = {16, 1, 1, 1}, .groups = 16, .layouts = {nhwc}, .directions = to_weights},
    {.name = "depthwise_planes", .x = {1, 2, 1024, 1024}, .w = {2, 1, 1, 1}, .groups = 2, .directions = to_weights},
    {.name = "winograd", .x = {1, 8, 400, 400}, .w = {16, 8, 3, 3}, .pads = {1}, .directions = to_weights},
    {.name = "group_lanes", .x = {1, 9, 512, 512}, .w = {9, 1, 1, 1}, .groups = 9, .directions = to_weights},
};
// clang-format on

std::vector<Device> cpus() {
    std::vector<Device> found = devices();
    std::erase_if(found, [](const Device& device) { return !device.label.ends_with("_cpu"); });
    return found;
}

#define CPU_CASES(suite, list)                                                                     \
    INSTANTIATE_TEST_SUITE_P(Smoke, suite,                                                         \
                             testing::Combine(testing::ValuesIn(list), testing::ValuesIn(cpus())), \
                             NameWithDevice{});                                                    \
    GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(suite)

class CpuSolvers : public ConvolutionTest {};
TEST_P(CpuSolvers, MatchReference) {
    const Variable only("TANDEM_TEST_SOLVERS", "ConvCpu");
    check(given());
}
CPU_CASES(CpuSolvers, cases);

/// The kernels as other processors would have them: a compiler splits or joins vectors of any
/// width, so one processor can check them all.
class OtherProcessors : public ConvolutionTest {
protected:
    void check_with(int vector_width, int cores) {
        const Variable only("TANDEM_TEST_SOLVERS", "ConvCpu");
        // The handle is this test's own, and has made no plan yet.
        // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast)
        auto& device = const_cast<DeviceFacts&>(api::handle_of(handle).queue().device());
        device.vector_width = vector_width;
        device.compute_units = cores;
        check(given());
    }
};

TEST_P(OtherProcessors, WithFourLanesAndManyCores) {
    check_with(4, 64);
}

TEST_P(OtherProcessors, WithEightLanesAndSevenCores) {
    check_with(8, 7);
}

TEST_P(OtherProcessors, WithSixteenLanesAndOneCore) {
    check_with(16, 1);
}

CPU_CASES(OtherProcessors, cases);

class LongCpuConvolution : public ConvolutionTest {};
TEST_P(LongCpuConvolution, DoesNotDrift) {
    const Trial trial(handle, given(), given().directions.front(), HardData{Hardship::constant});
    const Variable only("TANDEM_TEST_SOLVERS", "ConvCpu");
    for_each_solver(
        [&] {
            trial.run();
            EXPECT_TRUE(trial.is_right());
        },
        Configs::best_guess);
}
CPU_CASES(LongCpuConvolution, long_sums);

}  // namespace
}  // namespace tandem::test

// Every solver on values that uniform noise never has, and on sums long enough to drift.
#include "tests/ops/convolution/trial.hpp"

namespace tandem::test {
namespace {

using reference::Hardship;

constexpr miopenTensorLayout_t nhwc = miopenTensorNHWC;
constexpr Configs all = Configs::all;
const std::vector<Direction> to_data{Direction::backward_data};
const std::vector<Direction> to_weights{Direction::backward_weights};

// clang-format off
const std::vector<ConvolutionCase> small_cases{
    {.name = "three_by_three", .x = {2, 5, 9, 7}, .w = {7, 5, 3, 3}, .pads = {1}, .directions = all_directions},
    {.name = "three_by_three_fused", .x = {1, 16, 5, 6}, .w = {16, 16, 3, 3}, .pads = {1}, .layouts = {nhwc}, .fusion = bias_relu},
    {.name = "five_by_five", .x = {1, 5, 9, 7}, .w = {7, 5, 5, 5}, .pads = {2}, .strides = {2, 1}, .directions = {Direction::forward, Direction::backward_data}},
    {.name = "pointwise", .x = {1, 19, 3, 3}, .w = {7, 19, 1, 1}},
    {.name = "depthwise", .x = {1, 19, 5, 6}, .w = {19, 1, 5, 4}, .pads = {2}, .groups = 19, .layouts = {nhwc}, .directions = all_directions},
    {.name = "depthwise_planes", .x = {2, 3, 7, 9}, .w = {3, 1, 3, 4}, .pads = {1, 2}, .strides = {2, 1}, .groups = 3, .directions = all_directions},
    {.name = "narrow_groups", .x = {1, 16, 5, 6}, .w = {16, 4, 3, 3}, .pads = {1}, .strides = {1, 2}, .groups = 4, .type = miopenHalf, .layouts = {nhwc}, .directions = all_directions},
    {.name = "filter_past_its_stride", .x = {1, 3, 17, 7}, .w = {12, 3, 5, 5}, .pads = {2}, .strides = {2}, .type = miopenHalf, .layouts = {nhwc}},
    {.name = "phases_with_other_taps", .x = {2, 8, 7, 9}, .w = {16, 8, 2, 2}, .pads = {1}, .strides = {2}, .type = miopenHalf, .directions = to_data, .beta = 1},
    {.name = "box_past_the_image", .x = {3, 16, 7, 7}, .w = {8, 16, 3, 3}, .pads = {1}, .type = miopenHalf, .layouts = {nhwc}, .directions = to_weights},
    {.name = "box_past_the_plane", .x = {1, 12, 4, 10}, .w = {8, 12, 3, 3}, .pads = {1}, .type = miopenHalf, .directions = to_weights},
};

const std::vector<ConvolutionCase> large_cases{
    {.name = "filter_past_its_stride", .x = {1, 3, 17, 7}, .w = {72, 3, 5, 5}, .pads = {2}, .strides = {2}, .type = miopenBFloat16, .layouts = {nhwc}, .directions = all_directions},
    {.name = "tf32_stem", .x = {2, 3, 40, 41}, .w = {64, 3, 7, 7}, .pads = {3}, .strides = {2}, .allows_tf32 = true},
    {.name = "phases_with_other_taps", .x = {4, 128, 56, 17}, .w = {200, 128, 2, 2}, .pads = {1}, .strides = {2}, .type = miopenHalf, .directions = to_data},
    {.name = "phases_in_runs", .x = {3, 72, 16, 16}, .w = {40, 72, 3, 3}, .pads = {1}, .strides = {2}, .type = miopenHalf, .directions = to_data, .configs = all},
    {.name = "box_past_the_image", .x = {3, 64, 7, 7}, .w = {64, 64, 3, 3}, .pads = {1}, .type = miopenHalf, .layouts = {nhwc}, .directions = to_weights, .beta = 1},
    {.name = "winograd", .x = {2, 64, 28, 28}, .w = {64, 64, 3, 3}, .pads = {1}, .layouts = {nhwc}, .directions = all_directions},
};

const std::vector<ConvolutionCase> long_sums{
    {.name = "channels", .x = {1, 401, 3, 3}, .w = {3, 401, 3, 3}, .pads = {1}},
    {.name = "pointwise", .x = {1, 3001, 1, 3}, .w = {1, 3001, 1, 1}},
    {.name = "halves", .x = {1, 1040, 3, 3}, .w = {8, 1040, 3, 3}, .pads = {1}, .type = miopenHalf},
};

const std::vector<ConvolutionCase> very_long_sums{
    {.name = "weights", .x = {20, 1, 1024, 1024}, .w = {1, 1, 1, 1}, .directions = to_weights},
    {.name = "weights_3x3", .x = {4, 3, 512, 512}, .w = {3, 3, 3, 3}, .pads = {1}, .directions = to_weights},
    {.name = "depthwise", .x = {8, 2, 1024, 1024}, .w = {2, 1, 1, 1}, .groups = 2, .directions = to_weights},
    {.name = "depthwise_nhwc", .x = {1, 16, 1024, 1024}, .w = {16, 1, 1, 1}, .groups = 16, .layouts = {nhwc}, .directions = to_weights},
    {.name = "depthwise_taps", .x = {1, 2, 30, 30}, .w = {2, 1, 27, 27}, .groups = 2},
    {.name = "channels", .x = {1, 400'000, 1, 1}, .w = {4, 400'000, 1, 1}},
    {.name = "tf32_weights", .x = {8, 1, 1024, 1024}, .w = {2, 1, 1, 1}, .directions = to_weights, .allows_tf32 = true},
    {.name = "tf32_channels", .x = {2, 20'000, 4, 4}, .w = {8, 20'000, 3, 3}, .pads = {1}, .allows_tf32 = true},
    {.name = "bf16_weights", .x = {3, 9, 1024, 1024}, .w = {1, 9, 3, 3}, .pads = {1}, .type = miopenBFloat16, .directions = to_weights},
};
// clang-format on

class HardConvolutionTest : public ConvolutionTest {
protected:
    void check_on(const Values& values) {
        for (const Direction direction : given().directions) {
            const Trial trial(handle, given(), direction, values);
            const auto run_and_compare = [&] {
                trial.run();
                EXPECT_TRUE(trial.is_right());
            };
            for_each_solver(run_and_compare, given().configs);
        }
    }
};

class HardConvolution : public HardConvolutionTest {};
TEST_P(HardConvolution, MatchesReference) {
    std::vector<HardData> kinds;
    kinds.reserve(std::size(reference::all_hardships));
    for (const Hardship hardship : reference::all_hardships)
        kinds.push_back({hardship, kinds.size() % 2 == 0, kinds.size()});
    // A NaN last, an infinity first and last, and several anywhere.
    for (const std::uint64_t seed : {36, 15, 6, 8})
        kinds.push_back({Hardship::non_finite, false, seed});
    for (const std::uint64_t seed : {15, 2}) kinds.push_back({Hardship::non_finite, true, seed});
    for (const HardData& data : kinds) {
        SCOPED_TRACE(data);
        check_on(data);
    }
}
TANDEM_CASES(Smoke, HardConvolution, small_cases);
TANDEM_CASES(Full, HardConvolution, large_cases);

class LongConvolution : public HardConvolutionTest {};
TEST_P(LongConvolution, DoesNotDrift) {
    check_on(HardData{Hardship::constant});
    check_on(HardData{Hardship::non_finite, false, 15});
}
TANDEM_CASES(Smoke, LongConvolution, long_sums);
TANDEM_CASES(Full, LongConvolution, very_long_sums);

}  // namespace
}  // namespace tandem::test

// Groups of few channels, several of which share a tile on matrix cores.
#include "tests/ops/convolution/trial.hpp"

namespace tandem::test {
namespace {

constexpr miopenTensorLayout_t nhwc = miopenTensorNHWC;
constexpr Configs all = Configs::all;

// clang-format off
const std::vector<ConvolutionCase> small_cases{
    {.name = "four_channels", .x = {2, 40, 7, 6}, .w = {40, 4, 3, 3}, .pads = {1}, .groups = 10, .type = miopenHalf, .layouts = {nhwc}, .directions = all_directions},
    {.name = "strided_planes", .x = {2, 24, 9, 8}, .w = {36, 12, 3, 3}, .pads = {1}, .strides = {2}, .groups = 2, .type = miopenBFloat16, .directions = all_directions},
    {.name = "odd_channels_fused", .x = {1, 21, 5, 6}, .w = {35, 3, 2, 3}, .pads = {0, 2}, .dilations = {1, 2}, .groups = 7, .type = miopenHalf, .layouts = {nhwc}, .beta = 1,
     .fusion = {.bias = true, .residual = true, .activation = relu}},
};

const std::vector<ConvolutionCase> large_cases{
    {.name = "four_channels", .x = {9, 128, 56, 56}, .w = {128, 4, 3, 3}, .pads = {1}, .groups = 32, .type = miopenHalf, .layouts = {nhwc}, .directions = all_directions, .configs = all},
    {.name = "eight_channels_strided", .x = {5, 104, 29, 28}, .w = {104, 8, 3, 3}, .pads = {1}, .strides = {2}, .groups = 13, .type = miopenBFloat16, .layouts = {nhwc}, .directions = all_directions, .configs = all},
    {.name = "sixteen_channels_nchw", .x = {7, 80, 14, 15}, .w = {80, 16, 3, 3}, .pads = {1}, .groups = 5, .type = miopenHalf, .directions = all_directions, .configs = all},
    {.name = "twenty_four_channels", .x = {3, 72, 13, 150}, .w = {72, 24, 3, 3}, .pads = {1}, .groups = 3, .type = miopenHalf, .layouts = {nhwc}, .directions = all_directions, .alpha = 2, .beta = 1},
    {.name = "thirty_two_channels", .x = {33, 96, 7, 7}, .w = {96, 32, 3, 3}, .pads = {1}, .groups = 3, .type = miopenBFloat16, .layouts = {nhwc}, .fusion = {.bias = true, .batch_norm = miopenBNSpatial, .activation = relu}, .configs = all},
    {.name = "dilated_with_gaps", .x = {2, 48, 30, 33}, .w = {96, 8, 3, 3}, .pads = {4, 1}, .dilations = {4, 2}, .groups = 6, .type = miopenHalf, .layouts = {nhwc}, .gap = 8, .directions = all_directions},
    {.name = "three_axes", .x = {2, 32, 5, 9, 10}, .w = {32, 4, 3, 3, 3}, .pads = {1}, .strides = {2, 1, 1}, .groups = 8, .type = miopenHalf, .layouts = {nhwc}, .directions = all_directions},
    {.name = "one_axis", .x = {3, 32, 1001}, .w = {64, 8, 41}, .pads = {20}, .strides = {4}, .groups = 4, .type = miopenHalf, .directions = all_directions},
    {.name = "pointwise", .x = {4, 60, 14, 14}, .w = {90, 20, 1, 1}, .groups = 3, .type = miopenHalf, .layouts = {nhwc}, .directions = all_directions},
    {.name = "two_filters_a_channel", .x = {4, 24, 19, 19}, .w = {48, 1, 5, 5}, .pads = {2}, .groups = 24, .type = miopenHalf, .fusion = {.bias = true, .activation = {{miopenActivationELU, 0.5}}}},
};
// clang-format on

class NarrowGroups : public ConvolutionTest {};
TEST_P(NarrowGroups, MatchReference) {
    check(given());
}
TANDEM_CASES(Smoke, NarrowGroups, small_cases);
TANDEM_CASES(Full, NarrowGroups, large_cases);

}  // namespace
}  // namespace tandem::test

// Depthwise layers and very narrow groups in NCHW, for which a GPU's thread has a block of outputs.
#include "tests/ops/convolution/trial.hpp"

namespace tandem::test {
namespace {

constexpr Configs all = Configs::all;
constexpr Fusion clamped{
    .bias = true, .residual = true, .activation = {{miopenActivationCLAMP, -0.5, 0.75}}};

// clang-format off
const std::vector<ConvolutionCase> small_cases{
    {.name = "vectors_with_stride", .x = {2, 3, 10, 16}, .w = {6, 1, 3, 3}, .pads = {1}, .strides = {2}, .groups = 3, .type = miopenHalf, .directions = all_directions},
};

const std::vector<ConvolutionCase> large_cases{
    {.name = "whole_vectors", .x = {9, 21, 30, 56}, .w = {21, 1, 3, 3}, .pads = {1}, .groups = 21, .type = miopenHalf, .directions = all_directions, .configs = all},
    {.name = "halo_of_two_vectors", .x = {5, 12, 14, 14}, .w = {12, 1, 7, 7}, .pads = {3}, .groups = 12, .type = miopenBFloat16, .directions = all_directions, .alpha = 2, .beta = 1},
    {.name = "odd_rows_with_stride", .x = {3, 10, 15, 13}, .w = {10, 1, 5, 4}, .pads = {2, 1}, .strides = {2}, .groups = 10, .type = miopenHalf, .directions = all_directions, .configs = all},
    {.name = "unpadded", .x = {2, 7, 18, 24}, .w = {7, 1, 3, 5}, .strides = {1, 2}, .groups = 7, .directions = all_directions},
    {.name = "padded_past_the_filter", .x = {2, 7, 9, 12}, .w = {7, 1, 2, 3}, .pads = {4, 6}, .strides = {2}, .groups = 7, .type = miopenHalf, .directions = all_directions},
    {.name = "dilated_with_gaps", .x = {2, 6, 20, 32}, .w = {6, 1, 3, 5}, .pads = {3, 4}, .strides = {2, 1}, .dilations = {3, 2}, .groups = 6, .type = miopenHalf, .gap = 4, .directions = all_directions},
    {.name = "rows_in_steps", .x = {2, 5, 30, 28}, .w = {5, 1, 27, 29}, .pads = {13, 14}, .groups = 5, .type = miopenHalf, .directions = all_directions},
    {.name = "layers_with_stride", .x = {2, 8, 7, 6, 8}, .w = {12, 2, 3, 3, 3}, .pads = {1}, .strides = {2, 1, 2}, .groups = 4, .type = miopenBFloat16, .directions = all_directions},
    {.name = "layers_alone", .x = {2, 6, 9, 5, 8}, .w = {6, 1, 5, 1, 1}, .pads = {2, 0, 0}, .groups = 6, .type = miopenHalf, .directions = all_directions},
    {.name = "one_axis_transposed", .x = {3, 9, 202}, .w = {9, 1, 12}, .pads = {5}, .strides = {2}, .groups = 9, .transposed = true, .type = miopenHalf, .directions = all_directions},
    {.name = "four_channels_fused", .x = {3, 20, 12, 20}, .w = {15, 4, 3, 3}, .pads = {1}, .groups = 5, .type = miopenHalf, .beta = 1, .fusion = clamped},
    {.name = "large_filter_by_copies", .x = {2, 9, 14, 15}, .w = {9, 1, 13, 11}, .pads = {6, 5}, .groups = 9, .type = miopenHalf, .layouts = {miopenTensorNHWC}, .directions = all_directions, .alpha = 2},
    {.name = "two_filters_by_copies", .x = {3, 8, 12, 16}, .w = {16, 1, 7, 7}, .pads = {3}, .strides = {2}, .groups = 8, .layouts = {miopenTensorNHWC}, .fusion = bias_relu},
    {.name = "long_sum", .x = {40, 2, 128, 128}, .w = {2, 1, 3, 3}, .pads = {1}, .groups = 2, .type = miopenHalf, .directions = {Direction::backward_weights}},
};
// clang-format on

class DepthwiseNchw : public ConvolutionTest {};
TEST_P(DepthwiseNchw, MatchReference) {
    check(given());
}
TANDEM_CASES(Smoke, DepthwiseNchw, small_cases);
TANDEM_CASES(Full, DepthwiseNchw, large_cases);

}  // namespace
}  // namespace tandem::test

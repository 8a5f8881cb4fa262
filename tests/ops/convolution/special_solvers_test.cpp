// Cases that reach the edges of the solvers for particular filters: 1x1, direct, Winograd,
// depthwise and overlap-add; and the blocks of the explicit matrix product.
#include <limits>

#include "tests/ops/convolution/trial.hpp"

namespace tandem::test {
namespace {

constexpr miopenTensorLayout_t nhwc = miopenTensorNHWC;
constexpr Configs all = Configs::all;
constexpr Fusion bias_relu{.bias = true, .activation = relu};
constexpr Fusion relu6{.bias = true, .activation = {{miopenActivationCLIPPEDRELU, 6}}};
constexpr Fusion clamped{.residual = true, .activation = {{miopenActivationCLAMP, -0.5, 0.75}}};
constexpr Fusion everything{.bias = true,
                            .residual = true,
                            .batch_norm = miopenBNSpatial,
                            .activation = {{miopenActivationELU, 0.5}}};
const std::vector<Direction> to_data{Direction::forward, Direction::backward_data};

// clang-format off
const std::vector<ConvolutionCase> small_cases{
    {.name = "pointwise_ragged", .x = {3, 39, 7, 7}, .w = {70, 39, 1, 1}, .directions = to_data},
    {.name = "pointwise_ragged_nhwc", .x = {1, 150, 5, 7}, .w = {91, 150, 1, 1}, .strides = {2}, .layouts = {nhwc}, .beta = 1, .fusion = clamped},
    {.name = "pointwise_clipped_below_zero", .x = {1, 20, 2, 3}, .w = {20, 20, 1, 1}, .layouts = {nhwc}, .fusion = {.activation = {{miopenActivationCLIPPEDRELU, -2}}}},
    {.name = "three_by_three_ragged", .x = {2, 19, 11, 13}, .w = {35, 19, 3, 3}, .pads = {1}, .fusion = bias_relu},
    {.name = "three_by_three_deep", .x = {2, 144, 5, 7}, .w = {48, 144, 3, 3}, .pads = {1}, .layouts = {nhwc}, .directions = to_data, .beta = 1},
    {.name = "three_by_three_weights", .x = {3, 5, 7, 6}, .w = {9, 5, 3, 3}, .pads = {1, 0}, .directions = {Direction::backward_weights}, .alpha = 2, .beta = 1},
    {.name = "three_by_three_spanning", .x = {2, 19, 3, 3}, .w = {35, 19, 3, 3}, .fusion = bias_relu},
    {.name = "three_by_three_skipping_layers", .x = {1, 19, 4, 3, 5}, .w = {35, 19, 1, 3, 3}, .pads = {0, 1, 1}, .strides = {2, 1, 1}, .directions = to_data},
    {.name = "pieces", .x = {1, 5, 17, 16}, .w = {9, 5, 7, 4}, .pads = {3, 1}, .strides = {2, 1}, .directions = to_data},
    {.name = "depthwise_ragged", .x = {2, 19, 9, 6}, .w = {19, 1, 5, 4}, .pads = {2}, .groups = 19, .layouts = {nhwc}, .directions = all_directions},
    {.name = "depthwise_long_rows", .x = {1, 275, 2, 59}, .w = {275, 1, 3, 3}, .pads = {1}, .strides = {2}, .groups = 275, .layouts = {nhwc}, .directions = all_directions},
    {.name = "depthwise_planes", .x = {2, 3, 41, 291}, .w = {3, 1, 3, 4}, .pads = {1, 2}, .strides = {2, 1}, .groups = 3, .directions = all_directions},
    {.name = "depthwise_planes_fused", .x = {2, 5, 7, 39}, .w = {5, 1, 3, 3}, .pads = {1}, .strides = {2}, .groups = 5, .beta = 1, .fusion = clamped},
    {.name = "overlap_add_of_the_longest_stride", .x = {1, 1, 5, 5}, .w = {2, 1, 3, 3}, .strides = {std::numeric_limits<int>::max()}, .directions = {Direction::backward_data}},
    {.name = "overlap_add", .x = {2, 19, 4, 5}, .w = {19, 2, 5, 2}, .pads = {2, 0}, .strides = {2, 3}, .transposed = true, .output_pads = {1, 2}, .beta = 1},
};

const std::vector<ConvolutionCase> large_cases{
    {.name = "pointwise_nchw", .x = {5, 70, 28, 28}, .w = {150, 70, 1, 1}, .directions = to_data, .configs = all},
    {.name = "pointwise_nhwc", .x = {5, 72, 15, 13}, .w = {152, 36, 1, 1}, .strides = {2}, .groups = 2, .type = miopenHalf, .layouts = {nhwc}, .directions = to_data, .configs = all},
    {.name = "pointwise_fused", .x = {5, 70, 14, 14}, .w = {150, 70, 1, 1}, .alpha = 0.5, .beta = 2, .fusion = everything},
    {.name = "stem", .x = {2, 3, 75, 77}, .w = {70, 3, 7, 7}, .pads = {3}, .strides = {2}, .directions = to_data, .configs = all},
    {.name = "stem_11x11", .x = {2, 3, 99, 99}, .w = {48, 3, 11, 11}, .pads = {2}, .strides = {4}, .type = miopenHalf, .layouts = {nhwc}, .fusion = relu6, .configs = all},
    {.name = "three_by_three_nchw", .x = {3, 70, 29, 27}, .w = {100, 70, 3, 3}, .pads = {1}, .directions = to_data, .configs = all},
    {.name = "three_by_three_nhwc", .x = {3, 160, 14, 15}, .w = {224, 80, 3, 3}, .groups = 2, .layouts = {nhwc}, .directions = all_directions, .configs = all},
    {.name = "three_by_three_weights_mixed", .x = {9, 136, 14, 15}, .w = {132, 136, 3, 3}, .pads = {1}, .layouts = {nhwc, miopenTensorNCHW, miopenTensorNCHW}, .directions = {Direction::backward_weights}},
    {.name = "three_by_three_fused", .x = {3, 72, 15, 15}, .w = {72, 72, 3, 3}, .pads = {1}, .type = miopenHalf, .layouts = {nhwc}, .beta = 1, .fusion = clamped},
    {.name = "unfolded_in_blocks", .x = {6, 64, 48, 48}, .w = {16, 64, 3, 3}, .pads = {1}, .directions = all_directions, .beta = 1},
    {.name = "three_axes", .x = {2, 20, 6, 11, 12}, .w = {40, 20, 3, 5, 3}, .pads = {1}, .strides = {2, 1, 2}, .directions = to_data},
    {.name = "skipping_layers_nchw", .x = {2, 64, 5, 8, 16}, .w = {64, 64, 1, 3, 3}, .pads = {0, 1, 1}, .strides = {2, 1, 1}, .type = miopenHalf, .directions = all_directions},
    {.name = "skipping_layers_pointwise", .x = {2, 64, 5, 8, 8}, .w = {64, 64, 1, 1, 1}, .strides = {3, 1, 1}, .type = miopenHalf, .layouts = {nhwc}, .directions = all_directions},
    {.name = "skipping_layers_depthwise", .x = {2, 32, 5, 8, 8}, .w = {32, 1, 1, 3, 3}, .pads = {0, 1, 1}, .strides = {2, 1, 1}, .groups = 32, .directions = all_directions},
    {.name = "depthwise_nhwc", .x = {6, 144, 30, 28}, .w = {144, 1, 3, 3}, .pads = {1}, .groups = 144, .type = miopenHalf, .layouts = {nhwc}, .directions = all_directions, .configs = all},
    {.name = "depthwise_strided", .x = {6, 100, 29, 28}, .w = {100, 1, 3, 3}, .pads = {1}, .strides = {2}, .groups = 100, .layouts = {nhwc}, .directions = all_directions, .alpha = 2, .beta = 1, .configs = all},
    {.name = "depthwise_nchw", .x = {3, 21, 30, 41}, .w = {21, 1, 7, 7}, .pads = {3}, .groups = 21, .directions = all_directions, .configs = all},
    {.name = "depthwise_dilated", .x = {2, 40, 7, 20, 21}, .w = {40, 1, 2, 5, 3}, .pads = {1}, .strides = {1, 3, 2}, .dilations = {2}, .groups = 40, .type = miopenBFloat16, .layouts = {nhwc}, .directions = all_directions},
    {.name = "depthwise_planes_dilated", .x = {2, 3, 7, 50, 601}, .w = {3, 1, 2, 5, 3}, .pads = {1, 9, 30}, .strides = {1, 3, 2}, .dilations = {2, 4, 13}, .groups = 3, .type = miopenBFloat16, .directions = all_directions, .beta = 1},
    {.name = "depthwise_one_axis", .x = {3, 70, 401}, .w = {70, 1, 31}, .pads = {15}, .groups = 70, .type = miopenHalf, .directions = all_directions, .configs = all},
    {.name = "depthwise_one_axis_dilated", .x = {2, 36, 300}, .w = {36, 1, 87}, .pads = {86}, .dilations = {2}, .groups = 36, .type = miopenBFloat16, .layouts = {nhwc}, .directions = all_directions},
    {.name = "depthwise_large_strided", .x = {9, 58, 15, 14}, .w = {58, 1, 9, 9}, .pads = {4}, .strides = {2}, .groups = 58, .type = miopenHalf, .layouts = {nhwc}, .directions = all_directions, .configs = all},
    {.name = "depthwise_huge_filter", .x = {2, 20, 20, 21}, .w = {20, 1, 31, 31}, .pads = {15}, .groups = 20, .type = miopenHalf, .layouts = {nhwc}, .directions = all_directions},
    {.name = "inverse_stft", .x = {2, 130, 9}, .w = {130, 1, 1200}, .strides = {300}, .transposed = true, .type = miopenBFloat16},
    {.name = "overlap_add_volume", .x = {2, 48, 3, 5, 6}, .w = {48, 3, 4, 4, 4}, .pads = {1}, .strides = {2}, .transposed = true, .type = miopenHalf, .layouts = {nhwc}, .fusion = bias_relu, .configs = all},
    {.name = "depthwise_fused", .x = {6, 72, 14, 14}, .w = {72, 1, 3, 3}, .pads = {1}, .groups = 72, .type = miopenHalf, .layouts = {nhwc}, .fusion = relu6},
    {.name = "depthwise_everything", .x = {2, 72, 14, 14}, .w = {72, 1, 5, 5}, .pads = {2}, .groups = 72, .layouts = {nhwc}, .beta = 1, .fusion = everything},
};
// clang-format on

class SpecialSolvers : public ConvolutionTest {};
TEST_P(SpecialSolvers, MatchReference) {
    check(given());
}
TANDEM_CASES(Smoke, SpecialSolvers, small_cases);
TANDEM_CASES(Full, SpecialSolvers, large_cases);

const std::vector<ConvolutionCase> doubles{
    {.name = "fp64", .x = {2, 5, 6, 7}, .w = {7, 5, 3, 3}, .type = miopenDouble}};

class MatrixLibrary : public ConvolutionTest {};
TEST_P(MatrixLibrary, IsNeitherGuessedNorTimedByAnOrdinaryFind) {
    const Trial trial(handle, given());
    EXPECT_EQ(trial.calls().solutions().front().algorithm, miopenConvolutionAlgoDirect);
    const auto found = trial.calls().found(8);
    ASSERT_EQ(found.size(), 1U);
    EXPECT_EQ(found.front().fwd_algo, miopenConvolutionFwdAlgoDirect);
}
TANDEM_CASES(Smoke, MatrixLibrary, doubles);

}  // namespace
}  // namespace tandem::test

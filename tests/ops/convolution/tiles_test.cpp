// The matrix-product solvers in every configuration, at sizes with many tiles, steps and splits.
#include "tests/ops/convolution/convolution_cases.hpp"

namespace tandem::test {
namespace {

constexpr miopenTensorLayout_t nhwc = miopenTensorNHWC;
constexpr Configs all = Configs::all;

// clang-format off
const std::vector<ConvolutionCase> split_cases{
    {.name = "long_sum", .x = {4, 8, 24, 24}, .w = {8, 8, 1, 1}, .type = miopenHalf, .layouts = {nhwc}, .directions = {Direction::backward_weights}, .alpha = 2, .beta = 1},
    {.name = "sum_that_no_cache_holds", .x = {3, 2, 53, 53}, .w = {4, 2, 1, 1}, .type = miopenHalf, .layouts = {nhwc}, .directions = {Direction::backward_weights}},
    {.name = "skewed_planes", .x = {3, 24, 7, 5}, .w = {8, 24, 3, 3}, .pads = {1}, .strides = {2}, .type = miopenHalf, .directions = {Direction::forward, Direction::backward_data}},
    {.name = "phases_without_taps", .x = {2, 16, 7, 6}, .w = {8, 16, 1, 1}, .strides = {2}, .type = miopenHalf, .layouts = {nhwc}, .directions = {Direction::backward_data}},
    {.name = "phases_of_every_length", .x = {2, 8, 8, 9}, .w = {16, 8, 4, 2}, .pads = {2, 0}, .strides = {3}, .dilations = {2, 1}, .type = miopenHalf, .layouts = {nhwc}, .directions = {Direction::backward_data}, .beta = 1},
    {.name = "hundreds_of_phases", .x = {1, 2, 900}, .w = {8, 2, 450}, .pads = {7}, .strides = {260}, .type = miopenHalf, .directions = {Direction::backward_data}},
    {.name = "odd_filters_last", .x = {2, 8, 7, 6}, .w = {101, 8, 1, 1}, .type = miopenHalf, .layouts = {nhwc}, .fusion = {.bias = true, .residual = true}},
    {.name = "tall_tiles_of_odd_planes", .x = {36, 32, 13, 13}, .w = {64, 32, 1, 1}, .type = miopenHalf, .fusion = {.bias = true}},
    {.name = "reversed_planes", .x = {2, 8, 6, 5}, .w = {16, 8, 3, 3}, .pads = {1}, .type = miopenHalf, .directions = {Direction::backward_data}},
    {.name = "copied_lines", .x = {9, 24, 3, 4}, .w = {8, 24, 1, 1}, .type = miopenHalf, .directions = {Direction::backward_weights}, .configs = all},
    {.name = "copied_rows", .x = {2, 16, 5, 8}, .w = {8, 16, 3, 1}, .pads = {1, 0}, .type = miopenHalf, .directions = {Direction::backward_weights}, .configs = all},
    {.name = "shifted_lines", .x = {5, 20, 12, 10}, .w = {12, 20, 3, 3}, .pads = {1}, .type = miopenHalf, .directions = {Direction::backward_weights}, .configs = all},
    {.name = "shifted_wide_lines", .x = {2, 12, 4, 106}, .w = {8, 12, 3, 3}, .pads = {1}, .type = miopenBFloat16, .directions = {Direction::backward_weights}},
    {.name = "skewed_pairs", .x = {3, 24, 6, 6}, .w = {16, 24, 3, 3}, .pads = {1}, .type = miopenHalf, .directions = {Direction::forward, Direction::backward_data}},
    {.name = "stored_lines", .x = {1, 24, 11, 40}, .w = {72, 24, 1, 1}, .type = miopenHalf, .fusion = {.bias = true, .residual = true, .activation = relu}},
    {.name = "kept_filters", .x = {9, 72, 16, 16}, .w = {200, 72, 1, 1}, .type = miopenHalf, .layouts = {nhwc}},
    {.name = "kept_taps", .x = {10, 16, 16, 16}, .w = {8, 16, 3, 3}, .pads = {1}, .type = miopenHalf},
    {.name = "first_layer", .x = {2, 3, 19, 21}, .w = {12, 3, 3, 3}, .pads = {1}, .type = miopenHalf, .layouts = {nhwc}},
    {.name = "wide_first_layer", .x = {1, 3, 21, 45}, .w = {16, 3, 2, 7}, .pads = {1, 3}, .strides = {1, 2}, .layouts = {nhwc}, .directions = {Direction::forward, Direction::backward_weights}},
};

const std::vector<ConvolutionCase> tile_cases{
    {.name = "fp16_nhwc", .x = {13, 136, 14, 14}, .w = {264, 136, 3, 3}, .pads = {1}, .type = miopenHalf, .layouts = {nhwc}, .directions = all_directions, .configs = all},
    {.name = "fp16_many_tiles", .x = {24, 72, 57, 55}, .w = {136, 72, 1, 1}, .type = miopenHalf, .layouts = {nhwc}, .directions = all_directions, .configs = all},
    {.name = "fp16_strided", .x = {5, 144, 15, 13}, .w = {200, 144, 3, 3}, .pads = {1}, .strides = {2}, .type = miopenHalf, .layouts = {nhwc}, .directions = all_directions, .configs = all},
    {.name = "fp16_strided_pointwise", .x = {5, 144, 15, 14}, .w = {200, 144, 1, 1}, .strides = {2}, .type = miopenHalf, .layouts = {nhwc}, .directions = all_directions, .configs = all},
    {.name = "fp16_dilated_with_gaps", .x = {2, 24, 19, 300}, .w = {40, 24, 2, 3}, .pads = {3, 0}, .strides = {3, 5}, .dilations = {2, 3}, .type = miopenHalf, .layouts = {nhwc}, .gap = 8, .directions = all_directions, .configs = all},
    {.name = "bf16_three_axes", .x = {2, 40, 9, 10, 11}, .w = {72, 40, 3, 3, 3}, .pads = {1}, .type = miopenBFloat16, .layouts = {nhwc}, .directions = all_directions},
    {.name = "fp16_residual", .x = {9, 72, 28, 28}, .w = {264, 72, 1, 1}, .type = miopenHalf, .layouts = {nhwc}, .fusion = {.bias = true, .residual = true, .activation = relu}, .configs = all},
    {.name = "bf16_everything", .x = {9, 72, 13, 13}, .w = {264, 72, 3, 3}, .type = miopenBFloat16, .layouts = {nhwc}, .alpha = 0.5, .beta = 2,
     .fusion = {.bias = true, .residual = true, .batch_norm = miopenBNSpatial, .activation = {{miopenActivationELU, 0.5}}}, .configs = all},
    {.name = "fp16_nchw", .x = {4, 70, 16, 16}, .w = {130, 70, 3, 3}, .pads = {1}, .type = miopenHalf, .directions = all_directions, .configs = all},
    {.name = "fp16_few_filters", .x = {9, 32, 28, 30}, .w = {48, 32, 3, 3}, .pads = {2, 1}, .dilations = {2, 1}, .type = miopenHalf, .layouts = {nhwc}, .directions = all_directions, .beta = 1, .configs = all},
    {.name = "fp16_few_tiles", .x = {1, 264, 7, 7}, .w = {136, 264, 3, 3}, .pads = {1}, .type = miopenHalf, .layouts = {nhwc}, .fusion = {.bias = true, .activation = relu}, .configs = all},
    {.name = "fp16_few_channels", .x = {3, 3, 45, 50}, .w = {64, 3, 7, 7}, .pads = {3}, .strides = {2}, .type = miopenHalf, .layouts = {nhwc}, .directions = all_directions, .configs = all},
    {.name = "fp16_one_channel_three_axes", .x = {1, 1, 12, 13, 14}, .w = {3, 1, 3, 3, 3}, .pads = {1}, .type = miopenHalf, .directions = all_directions},
    {.name = "fp16_patches", .x = {2, 3, 48, 64}, .w = {72, 3, 16, 16}, .strides = {16}, .type = miopenHalf, .directions = {Direction::forward, Direction::backward_weights}},
    {.name = "fp16_nchw_pointwise", .x = {5, 136, 20, 22}, .w = {200, 136, 1, 1}, .type = miopenHalf, .directions = all_directions, .configs = all},
    {.name = "fp16_lines_of_one_plane", .x = {1, 24, 11, 40}, .w = {72, 24, 1, 1}, .type = miopenHalf, .fusion = {.bias = true, .residual = true, .activation = relu}, .configs = all},
    {.name = "bf16_lines_of_several_rows", .x = {2, 16, 3, 56}, .w = {20, 16, 3, 3}, .pads = {1}, .type = miopenBFloat16, .directions = {Direction::backward_data}, .beta = 1, .configs = all},
    {.name = "fp16_nchw_odd_planes", .x = {7, 72, 7, 7}, .w = {136, 72, 3, 3}, .pads = {1}, .type = miopenHalf, .fusion = {.bias = true, .activation = relu}, .configs = all},
    {.name = "bf16_nchw_rows", .x = {3, 24, 26, 28}, .w = {70, 24, 3, 3}, .pads = {1}, .type = miopenBFloat16, .configs = all},
    {.name = "fp16_nchw_strided_pointwise", .x = {3, 72, 31, 32}, .w = {72, 72, 1, 1}, .strides = {2}, .type = miopenHalf, .directions = all_directions},
    {.name = "fp16_nchw_residual", .x = {5, 72, 14, 14}, .w = {133, 72, 3, 3}, .strides = {2}, .type = miopenHalf, .fusion = {.bias = true, .residual = true, .activation = relu}},
    {.name = "fp16_nchw_many_tiles", .x = {45, 40, 28, 28}, .w = {264, 40, 1, 1}, .type = miopenHalf, .directions = {Direction::forward, Direction::backward_data}, .configs = all},
    {.name = "fp16_nchw_kept_taps", .x = {90, 24, 28, 28}, .w = {40, 24, 3, 3}, .pads = {1}, .type = miopenHalf, .directions = {Direction::forward, Direction::backward_data}},
    {.name = "tf32_nhwc_kept_filters", .x = {48, 40, 28, 28}, .w = {72, 40, 1, 1}, .layouts = {nhwc}, .allows_tf32 = true},
    {.name = "stride_times_dilation_past_an_int", .x = {1, 1, 1000000}, .w = {1, 1, 2}, .strides = {4000}, .dilations = {600001}, .directions = {Direction::backward_data}},
    {.name = "fp16_nchw_phases", .x = {5, 72, 27, 28}, .w = {88, 72, 3, 3}, .pads = {1}, .strides = {2}, .type = miopenHalf, .directions = all_directions, .beta = 1, .configs = all},
    {.name = "bf16_nchw_phases_one_way", .x = {3, 16, 14, 21}, .w = {24, 16, 2, 4}, .pads = {0, 2}, .strides = {1, 2}, .type = miopenBFloat16, .directions = all_directions},
    {.name = "fp16_nchw_dilated", .x = {3, 16, 20, 24}, .w = {70, 16, 3, 2}, .pads = {2, 1}, .dilations = {2, 3}, .type = miopenHalf, .gap = 8, .directions = all_directions, .configs = all},
    {.name = "bf16_nchw_first_layer", .x = {3, 4, 40, 72}, .w = {70, 4, 5, 5}, .pads = {2}, .type = miopenBFloat16, .beta = 1, .fusion = {.bias = true, .residual = true, .batch_norm = miopenBNSpatial, .activation = relu}, .configs = all},
    {.name = "fp16_nchw_everything", .x = {3, 24, 14, 14}, .w = {136, 24, 3, 3}, .pads = {1}, .type = miopenHalf, .beta = 1,
     .fusion = {.bias = true, .residual = true, .batch_norm = miopenBNSpatial, .activation = {{miopenActivationLEAKYRELU, 0.25}}}},
    {.name = "fp16_nchw_one_axis", .x = {3, 24, 301}, .w = {40, 24, 5}, .pads = {2}, .strides = {2}, .type = miopenHalf, .directions = all_directions},
    {.name = "fp16_nchw_pointwise_volume", .x = {2, 40, 5, 6, 7}, .w = {24, 40, 1, 1, 1}, .type = miopenHalf, .directions = all_directions},
    {.name = "fp16_nchw_filter_spans_volume", .x = {3, 8, 2, 4, 4}, .w = {24, 8, 2, 4, 4}, .type = miopenHalf, .directions = all_directions},
    {.name = "fp16_two_rows_share_a_patch", .x = {3, 64, 20, 16}, .w = {64, 64, 2, 3}, .dilations = {2, 1}, .type = miopenHalf, .layouts = {nhwc}, .directions = {Direction::backward_weights}, .configs = all},
    {.name = "fp16_six_rows_share_a_patch", .x = {3, 64, 21, 16}, .w = {64, 64, 6, 1}, .type = miopenHalf, .layouts = {nhwc}, .directions = {Direction::backward_weights}, .configs = all},
    {.name = "fp16_lines_across_images", .x = {7, 136, 14, 14}, .w = {203, 136, 1, 1}, .type = miopenHalf, .directions = {Direction::backward_weights}, .configs = all},
    {.name = "bf16_lines_across_small_images", .x = {37, 300, 3, 4}, .w = {40, 300, 1, 1}, .type = miopenBFloat16, .directions = {Direction::backward_weights}, .beta = 1, .configs = all},
    {.name = "fp16_lines_beside_packed_input", .x = {5, 72, 28, 27}, .w = {136, 72, 1, 1}, .strides = {2}, .type = miopenHalf, .directions = {Direction::backward_weights}, .configs = all},
    {.name = "fp16_lines_across_rows", .x = {5, 72, 27, 28}, .w = {136, 72, 3, 3}, .pads = {1}, .type = miopenHalf, .directions = {Direction::backward_weights}, .configs = all},
    {.name = "fp16_lines_across_gaps", .x = {3, 72, 9, 12}, .w = {72, 72, 1, 1}, .type = miopenHalf, .gap = 4, .directions = {Direction::backward_weights}, .configs = all},
    {.name = "fp16_lines_across_layers", .x = {2, 24, 5, 6, 8}, .w = {40, 24, 3, 3, 3}, .pads = {1}, .type = miopenHalf, .directions = {Direction::backward_weights}, .configs = all},
    {.name = "fp16_lines_of_first_layer", .x = {3, 3, 30, 48}, .w = {64, 3, 7, 7}, .pads = {3}, .strides = {2}, .type = miopenHalf, .directions = {Direction::backward_weights}, .configs = all},
    {.name = "fp16_shifted_lines", .x = {9, 72, 28, 28}, .w = {136, 72, 3, 3}, .pads = {1}, .type = miopenHalf, .directions = {Direction::backward_weights}, .alpha = 2, .beta = 1, .configs = all},
    {.name = "fp16_shifted_lines_in_many_splits", .x = {7, 33, 56, 56}, .w = {21, 33, 3, 3}, .pads = {1}, .type = miopenHalf, .directions = {Direction::backward_weights}, .configs = all},
    {.name = "bf16_shifted_lines_in_many_tiles", .x = {2, 780, 2, 8}, .w = {720, 780, 3, 3}, .pads = {1}, .type = miopenBFloat16, .directions = {Direction::backward_weights}},
    {.name = "fp16_pairs_in_strided_rows", .x = {3, 40, 9, 16}, .w = {72, 40, 2, 3}, .pads = {1}, .strides = {2, 1}, .type = miopenHalf, .directions = {Direction::forward, Direction::backward_data}, .configs = all},
    {.name = "bf16_pairs_without_padding", .x = {3, 40, 9, 14}, .w = {72, 40, 3, 3}, .type = miopenBFloat16},
    {.name = "bf16_pairs_with_full_padding", .x = {3, 40, 8, 14}, .w = {72, 40, 3, 3}, .pads = {2}, .type = miopenBFloat16, .directions = {Direction::backward_data}},
    {.name = "fp16_streamed", .x = {84, 8, 64, 64}, .w = {64, 8, 1, 1}, .type = miopenHalf, .layouts = {nhwc}, .directions = {Direction::forward, Direction::backward_data}},
    {.name = "tf32_nchw_pointwise", .x = {5, 136, 14, 14}, .w = {200, 136, 1, 1}, .directions = all_directions, .allows_tf32 = true, .configs = all},
    {.name = "tf32_nchw_strided_pointwise", .x = {5, 72, 14, 14}, .w = {40, 72, 1, 1}, .strides = {2}, .directions = all_directions, .allows_tf32 = true},
    {.name = "tf32_nchw", .x = {34, 70, 14, 14}, .w = {130, 70, 3, 3}, .pads = {1}, .directions = all_directions, .allows_tf32 = true, .configs = all},
    {.name = "tf32_nhwc_strided", .x = {5, 40, 15, 13}, .w = {72, 40, 3, 3}, .pads = {1}, .strides = {2}, .layouts = {nhwc}, .directions = all_directions, .beta = 1, .allows_tf32 = true},
    {.name = "fp32_nchw", .x = {4, 136, 14, 14}, .w = {132, 136, 1, 1}, .directions = all_directions, .configs = all},
    {.name = "fp32_nhwc_grouped", .x = {4, 72, 14, 14}, .w = {264, 36, 3, 3}, .groups = 2, .layouts = {nhwc}, .directions = all_directions, .configs = all},
};
// clang-format on

class ConvolutionTiles : public ConvolutionTest {};
TEST_P(ConvolutionTiles, MatchReference) {
    check(given());
}
TANDEM_CASES(Smoke, ConvolutionTiles, split_cases);
TANDEM_CASES(Full, ConvolutionTiles, tile_cases);

}  // namespace
}  // namespace tandem::test

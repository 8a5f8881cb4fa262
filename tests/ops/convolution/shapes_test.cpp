// Convolutions that are awkward in some way, in every direction and with every solver.
#include "tests/ops/convolution/convolution_cases.hpp"

namespace tandem::test {
namespace {

constexpr miopenTensorLayout_t nchw = miopenTensorNCHW;
constexpr miopenTensorLayout_t nhwc = miopenTensorNHWC;

// clang-format off
const std::vector<ConvolutionCase> shapes{
    {.name = "odd_channels", .x = {2, 5, 9, 7}, .w = {7, 5, 3, 3}, .pads = {1}, .directions = all_directions},
    {.name = "one_pixel", .x = {1, 24, 1, 1}, .w = {40, 24, 3, 3}, .pads = {1}, .type = miopenHalf, .layouts = {nhwc}, .directions = all_directions},
    {.name = "oversized_filter", .x = {2, 3, 2, 3}, .w = {5, 3, 3, 5}, .directions = all_directions},
    {.name = "stem", .x = {1, 3, 21, 19}, .w = {17, 3, 7, 7}, .pads = {3}, .strides = {2}, .layouts = {nhwc}},
    {.name = "overhanging_tiles", .x = {3, 72, 7, 7}, .w = {72, 72, 3, 3}, .pads = {1}, .type = miopenHalf, .layouts = {nhwc}, .directions = all_directions},
    {.name = "pointwise", .x = {2, 16, 6, 6}, .w = {24, 16, 1, 1}, .directions = all_directions},
    {.name = "pointwise_strided", .x = {2, 16, 7, 8}, .w = {24, 16, 1, 1}, .strides = {2}, .type = miopenHalf, .layouts = {nhwc}, .directions = all_directions},
    {.name = "dilated_strided", .x = {2, 3, 13, 11}, .w = {5, 3, 3, 2}, .pads = {2, 0}, .strides = {2, 3}, .dilations = {2, 4}, .directions = all_directions},
    {.name = "grouped", .x = {2, 15, 6, 5}, .w = {9, 5, 3, 3}, .pads = {1}, .groups = 3, .directions = all_directions, .alpha = 2, .beta = -1},
    {.name = "depthwise", .x = {2, 24, 9, 9}, .w = {24, 1, 3, 3}, .pads = {1}, .strides = {2}, .groups = 24, .type = miopenBFloat16, .layouts = {nhwc}, .directions = all_directions},
    {.name = "transposed", .x = {1, 4, 3, 3}, .w = {4, 3, 3, 3}, .pads = {1}, .strides = {2}, .dilations = {2}, .groups = 2, .transposed = true, .output_pads = {1}, .directions = all_directions},
    {.name = "one_axis", .x = {2, 3, 17}, .w = {5, 3, 5}, .pads = {2}, .directions = all_directions},
    {.name = "three_axes", .x = {2, 8, 5, 4, 6}, .w = {16, 8, 3, 2, 3}, .pads = {1}, .strides = {2, 1, 1}, .type = miopenHalf, .layouts = {nhwc}, .directions = all_directions},
    {.name = "mixed_layouts", .x = {3, 5, 6, 7}, .w = {7, 5, 2, 3}, .layouts = {miopenTensorCHWN, nchw, nhwc}},
    {.name = "gaps", .x = {2, 5, 6, 7}, .w = {7, 5, 3, 3}, .pads = {1}, .gap = 3, .directions = all_directions},
    {.name = "unaligned", .x = {2, 8, 5, 5}, .w = {8, 8, 3, 3}, .type = miopenHalf, .layouts = {nhwc}, .placement = Placement::unaligned, .directions = all_directions},
    {.name = "unaligned_fp32", .x = {2, 8, 5, 5}, .w = {8, 8, 3, 3}, .placement = Placement::unaligned},
    {.name = "unaligned_fp16_nchw", .x = {2, 8, 5, 5}, .w = {8, 8, 3, 3}, .type = miopenHalf, .placement = Placement::unaligned},
    {.name = "vectorised", .x = {2, 24, 5, 4}, .w = {16, 12, 3, 3}, .pads = {1}, .groups = 2, .type = miopenHalf, .layouts = {miopenTensorNCHWc8, miopenTensorCHWNc4, miopenTensorNCHWc4}, .directions = all_directions},
    {.name = "fp64", .x = {2, 5, 6, 7}, .w = {7, 5, 3, 3}, .type = miopenDouble, .directions = all_directions, .alpha = 0.5, .beta = 2},
    {.name = "int8_to_int32", .x = {1, 2100, 3, 3}, .w = {5, 2100, 3, 3}, .type = miopenInt8, .y_type = miopenInt32},
    {.name = "int8_vectors", .x = {2, 48, 6, 7}, .w = {24, 48, 3, 3}, .pads = {1}, .type = miopenInt8, .y_type = miopenInt32, .layouts = {nhwc}},
    {.name = "int8_wraps", .x = {2, 5, 6, 7}, .w = {7, 5, 3, 3}, .type = miopenInt8},
    {.name = "int8_to_fp32", .x = {2, 5, 6, 7}, .w = {7, 5, 3, 3}, .type = miopenInt8, .y_type = miopenFloat, .layouts = {nhwc}},
};

const std::vector<ConvolutionCase> epilogues{
    {.name = "bias_relu", .x = {2, 16, 9, 7}, .w = {40, 16, 3, 3}, .pads = {1}, .layouts = {nhwc}, .fusion = {.bias = true, .activation = relu}},
    {.name = "residual_relu", .x = {3, 72, 5, 6}, .w = {136, 72, 1, 1}, .type = miopenHalf, .layouts = {nhwc}, .fusion = {.bias = true, .residual = true, .activation = relu}},
    {.name = "everything", .x = {2, 16, 6, 6}, .w = {24, 16, 3, 3}, .strides = {2}, .type = miopenBFloat16, .layouts = {nhwc}, .alpha = 0.5, .beta = 2,
     .fusion = {.bias = true, .residual = true, .batch_norm = miopenBNSpatial, .activation = {{miopenActivationLEAKYRELU, 0.25}}}},
    {.name = "per_activation", .x = {2, 5, 6, 7}, .w = {7, 5, 3, 3}, .fusion = {.batch_norm = miopenBNPerActivation}},
    {.name = "transposed", .x = {1, 5, 3, 3}, .w = {5, 7, 1, 3}, .strides = {2}, .transposed = true, .fusion = {.bias = true, .residual = true}},
};
// clang-format on

class Convolution : public ConvolutionTest {};
TEST_P(Convolution, MatchesReference) {
    check(given());
}
TANDEM_CASES(Smoke, Convolution, shapes);

class FusedConvolution : public ConvolutionTest {};
TEST_P(FusedConvolution, MatchesReference) {
    check(given());
}
TANDEM_CASES(Smoke, FusedConvolution, epilogues);

}  // namespace
}  // namespace tandem::test

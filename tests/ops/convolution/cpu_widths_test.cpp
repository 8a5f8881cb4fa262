// The CPU's kernels as other processors would have them: a compiler splits or joins vectors of any
// width, so one processor can check them all.
#include "core/api/handle.hpp"
#include "tests/ops/convolution/convolution_cases.hpp"
#include "tests/tuning/surroundings.hpp"

namespace tandem::test {
namespace {

constexpr miopenTensorLayout_t nhwc = miopenTensorNHWC;

// clang-format off
const std::vector<ConvolutionCase> cases{
    {.name = "dense", .x = {2, 32, 9, 11}, .w = {48, 32, 3, 3}, .pads = {1}, .layouts = {nhwc}, .directions = all_directions},
    {.name = "first_layer", .x = {1, 3, 9, 45}, .w = {21, 3, 3, 3}, .pads = {1}, .strides = {2}, .layouts = {nhwc}, .fusion = bias_relu},
    {.name = "depthwise", .x = {2, 21, 5, 19}, .w = {21, 1, 3, 3}, .pads = {1}, .groups = 21, .layouts = {nhwc}, .directions = all_directions},
    {.name = "depthwise_planes", .x = {2, 5, 9, 37}, .w = {5, 1, 3, 3}, .pads = {1}, .strides = {2}, .groups = 5, .directions = all_directions},
};
// clang-format on

class OtherProcessors : public ConvolutionTest {
protected:
    void check_with(int vector_width, int cores) {
        const Variable only("TANDEM_TEST_SOLVERS", "ConvCpu");
        // The handle is this test's own, and has made no plan yet.
        // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast)
        auto& device = const_cast<DeviceFacts&>(api::handle_of(handle).queue().device());
        if (!device.is_gpu) {
            device.vector_width = vector_width;
            device.compute_units = cores;
        }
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

TANDEM_CASES(Smoke, OtherProcessors, cases);

}  // namespace
}  // namespace tandem::test

// Random convolutions, each with every solver that applies. A test is one family of them, so that
// shards of the corpus build different programs. TANDEM_TEST_SEED narrows a test to one case.
#include <cstdlib>

#include "tests/convolution/random_cases.hpp"

namespace tandem::test {
namespace {

constexpr miopenTensorLayout_t nchw = miopenTensorNCHW;
constexpr miopenTensorLayout_t nhwc = miopenTensorNHWC;
constexpr Fusion bias_relu{.bias = true, .activation = relu};
constexpr Fusion residual_relu{.bias = true, .residual = true, .activation = relu};
constexpr Fusion everything{.bias = true,
                            .residual = true,
                            .batch_norm = miopenBNSpatial,
                            .activation = {{miopenActivationLEAKYRELU, 0.25}}};

const std::vector<ConvolutionCase> quick_families{
    {.name = "fp32_nchw", .layouts = {nchw}},
    {.name = "fp16_nhwc", .type = miopenHalf, .layouts = {nhwc}},
};

// clang-format off
const std::vector<ConvolutionCase> families{
    {.name = "fp32_nchw", .layouts = {nchw}},
    {.name = "fp32_nhwc", .layouts = {nhwc}},
    {.name = "fp32_nchw_fused", .layouts = {nchw}, .fusion = bias_relu},
    {.name = "fp32_nhwc_fused", .layouts = {nhwc}, .beta = 1, .fusion = everything},
    {.name = "fp32_mixed_blended", .layouts = {}, .beta = 1},
    {.name = "tf32_nhwc", .layouts = {nhwc}, .allows_tf32 = true},
    {.name = "fp16_nchw", .type = miopenHalf, .layouts = {nchw}},
    {.name = "fp16_nhwc", .type = miopenHalf, .layouts = {nhwc}},
    {.name = "fp16_nhwc_blended", .type = miopenHalf, .layouts = {nhwc}, .beta = 1},
    {.name = "fp16_nhwc_fused", .type = miopenHalf, .layouts = {nhwc}, .fusion = bias_relu},
    {.name = "fp16_nhwc_residual", .type = miopenHalf, .layouts = {nhwc}, .fusion = residual_relu},
    {.name = "fp16_mixed", .type = miopenHalf, .layouts = {}},
    {.name = "bf16_nhwc", .type = miopenBFloat16, .layouts = {nhwc}},
    {.name = "bf16_nhwc_fused", .type = miopenBFloat16, .layouts = {nhwc}, .beta = 1, .fusion = everything},
    {.name = "fp64_mixed_blended", .type = miopenDouble, .layouts = {}, .beta = 1},
    {.name = "int8_mixed", .type = miopenInt8, .layouts = {}},
};
// clang-format on

class RandomCases : public ConvolutionTest {
protected:
    void check_seeds(ConvolutionCase family, std::uint64_t count, Configs configs) {
        family.configs = configs;
        const auto position = std::ranges::find(families, family.name, &ConvolutionCase::name);
        const std::uint64_t index = position - families.begin();
        std::uint64_t first = index * count;
        if (const char* only = std::getenv("TANDEM_TEST_SEED")) {
            first = std::stoull(only);
            count = 1;
        }
        for (std::uint64_t seed = first; seed < first + count && !HasFailure(); ++seed) {
            const ConvolutionCase drawn = random_case(family, seed);
            SCOPED_TRACE(testing::Message() << drawn << "\nTo run it again: " << command(seed));
            // Two configurations in each family, and so many between the families.
            EXPECT_NO_THROW(check(drawn, 2 * index + seed % 2));
        }
    }

private:
    static std::string command(std::uint64_t seed) {
        const testing::TestInfo& test = *testing::UnitTest::GetInstance()->current_test_info();
        return fmt::format("TANDEM_TEST_SEED={} {} --gtest_filter={}.{}", seed,
                           testing::internal::GetArgvs().front(), test.test_suite_name(),
                           test.name());
    }
};

class RandomConvolution : public RandomCases {};
TEST_P(RandomConvolution, MatchesReference) {
    check_seeds(given(), 20, Configs::best_guess);
}
TANDEM_CASES(Smoke, RandomConvolution, quick_families);

class ManyRandomConvolutions : public RandomCases {};
TEST_P(ManyRandomConvolutions, MatchReference) {
    constexpr std::uint64_t problems_on_a_device = 10'000;
    check_seeds(given(), problems_on_a_device / families.size(), Configs::sampled);
}
TANDEM_CASES(Full, ManyRandomConvolutions, families);

}  // namespace
}  // namespace tandem::test

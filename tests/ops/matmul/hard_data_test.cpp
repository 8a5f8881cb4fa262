// Every solver on values that uniform noise never has, and on sums long enough to drift.
#include "tests/ops/matmul/matmul_cases.hpp"

namespace tandem::test {
namespace {

using reference::Hardship;

constexpr std::array nt{Storage::row_major, Storage::column_major, Storage::row_major};
constexpr std::array tn{Storage::column_major, Storage::row_major, Storage::row_major};
constexpr reference::Activation relu{miopenActivationRELU};

// The Smoke cases share the programs of shapes_test.cpp. A gap holds NaNs, which a kernel that
// reads past a row would spread.
// clang-format off
const std::vector<MatmulCase> small_cases{
    {.name = "fp32_few_rows", .a = {3, 1032}, .b = {1032, 40}, .storage = nt, .bias = {40}, .activation = relu},
    {.name = "fp16", .a = {40, 72}, .b = {72, 72}, .type = miopenHalf, .storage = nt, .bias = {72}, .activation = relu},
};

const std::vector<MatmulCase> large_cases{
    {.name = "fp32_linear", .a = {70, 40}, .b = {40, 72}, .storage = nt, .bias = {72}, .activation = relu},
    {.name = "fp32_odd", .a = {2, 67, 69}, .b = {2, 69, 35}},
    {.name = "fp32_few_rows_nn", .a = {3, 2051}, .b = {2051, 67}},
    {.name = "tf32", .a = {2, 131, 69}, .b = {2, 69, 133}, .storage = nt, .gap = 3, .allows_tf32 = true},
    {.name = "fp16_batched", .a = {2, 200, 135}, .b = {2, 135, 72}, .type = miopenHalf, .storage = tn},
    {.name = "fp16_few_rows", .a = {3, 2051}, .b = {2051, 67}, .type = miopenHalf, .storage = nt, .gap = 5},
    {.name = "bf16_split_k", .a = {40, 4104}, .b = {4104, 72}, .type = miopenBFloat16, .storage = nt, .bias = {72}},
};

const std::vector<MatmulCase> long_sums{
    {.name = "fp32", .a = {3, 40'008}, .b = {40'008, 8}, .storage = nt, .bias = {8}, .activation = relu},
};

// A result in fp32 shows a drift that rounding to 16 bits would hide.
const std::vector<MatmulCase> very_long_sums{
    {.name = "fp32_dot_product", .a = {1, 8'000'000}, .b = {8'000'000, 1}},
    {.name = "fp32_few_rows_nn", .a = {3, 400'000}, .b = {400'000, 8}},
    {.name = "fp32_tiles", .a = {20, 200'000}, .b = {200'000, 20}, .storage = tn},
    {.name = "fp32_unsplit", .a = {1100, 6000}, .b = {6000, 1100}, .storage = nt},
    {.name = "fp64", .a = {3, 400'000}, .b = {400'000, 3}, .type = miopenDouble},
    {.name = "tf32", .a = {20, 200'000}, .b = {200'000, 20}, .storage = nt, .allows_tf32 = true},
    {.name = "bf16_few_rows", .a = {1, 1'000'000}, .b = {1'000'000, 8}, .type = miopenBFloat16, .c_type = miopenFloat, .storage = nt},
    {.name = "fp16_tiles", .a = {24, 200'000}, .b = {200'000, 24}, .type = miopenHalf, .c_type = miopenFloat, .storage = tn},
    {.name = "fp16_unsplit", .a = {12, 1, 24, 20'000}, .b = {12, 20'000, 24}, .type = miopenHalf, .c_type = miopenFloat, .storage = nt},
};
// clang-format on

class HardMatmul : public MatmulTest {};
TEST_P(HardMatmul, MatchesReference) {
    std::vector<MatmulData> kinds;
    kinds.reserve(std::size(reference::all_hardships));
    for (const Hardship hardship : reference::all_hardships) {
        const auto kind = kinds.size() % 2 == 0 ? MatmulData::hard_a : MatmulData::hard_b;
        kinds.push_back({kind, hardship, kinds.size()});
    }
    // A NaN last, an infinity first and last, and several anywhere.
    for (const std::uint64_t seed : {36, 15, 6, 8}) {
        const auto kind = seed % 3 == 0 ? MatmulData::hard_a : MatmulData::hard_b;
        kinds.push_back({kind, Hardship::non_finite, seed});
    }
    kinds.push_back({MatmulData::hard_b, Hardship::non_finite, 6});
    for (const MatmulData& data : kinds) {
        SCOPED_TRACE(testing::Message()
                     << name_of(data.hardship) << (data.kind == MatmulData::hard_a ? " a" : " b")
                     << " from the seed " << data.seed);
        check_on(given(), data);
    }
}
TANDEM_CASES(Smoke, HardMatmul, small_cases);
TANDEM_CASES(Full, HardMatmul, large_cases);

class LongMatmul : public MatmulTest {};
TEST_P(LongMatmul, DoesNotDrift) {
    check_on(given(), {MatmulData::hard_a, Hardship::constant});
    check_on(given(), {MatmulData::hard_a, Hardship::non_finite, 15});
}
TANDEM_CASES(Smoke, LongMatmul, long_sums);
TANDEM_CASES(Full, LongMatmul, very_long_sums);

}  // namespace
}  // namespace tandem::test

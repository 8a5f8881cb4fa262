// Each type on the matrix instructions, with operands that run along K and across it. The tests run
// these on every emulated generation of each vendor's GPUs.
#include "tests/ops/matmul/matmul_cases.hpp"

namespace tandem::test {
namespace {

using enum Storage;

constexpr std::array k_major{row_major, column_major, row_major};
constexpr std::array mn_major{column_major, row_major, row_major};
constexpr std::array column_major_c{row_major, row_major, column_major};

// clang-format off
const std::vector<MatmulCase> each_instruction{
    {.name = "fp16_mn_major", .a = {144, 168}, .b = {168, 80}, .type = miopenHalf, .storage = mn_major},
    {.name = "bf16_k_major", .a = {144, 168}, .b = {168, 80}, .type = miopenBFloat16, .storage = k_major},
    {.name = "int8_k_major", .a = {144, 336}, .b = {336, 80}, .type = miopenInt8, .storage = k_major},
    {.name = "int8_mn_major", .a = {144, 336}, .b = {336, 72}, .type = miopenInt8, .storage = mn_major},
    {.name = "tf32_k_major", .a = {144, 84}, .b = {84, 80}, .storage = k_major, .allows_tf32 = true},
    {.name = "tf32_mn_major", .a = {144, 84}, .b = {84, 80}, .storage = mn_major, .allows_tf32 = true},
};

const std::vector<MatmulCase> each_tile{
    {.name = "fp16_k_major", .a = {300, 264}, .b = {264, 280}, .type = miopenHalf, .storage = k_major, .bias = {280}, .configs = Configs::all},
    {.name = "bf16_mn_major", .a = {296, 264}, .b = {264, 280}, .type = miopenBFloat16, .storage = mn_major, .configs = Configs::all},
    {.name = "fp16_half_vectors", .a = {300, 268}, .b = {268, 284}, .type = miopenHalf, .storage = column_major_c, .bias = {284}, .configs = Configs::all},
    {.name = "fp32_mn_major", .a = {300, 132}, .b = {132, 280}, .storage = mn_major, .configs = Configs::all},
    {.name = "int8_mixed", .a = {304, 272}, .b = {272, 288}, .type = miopenInt8, .storage = column_major_c, .configs = Configs::all},
    {.name = "fp16_several_panels", .a = {300, 40}, .b = {40, 2296}, .type = miopenHalf, .storage = k_major},
};
// clang-format on

class Atoms : public MatmulTest {};
TEST_P(Atoms, MatchReference) {
    check(given());
}
TANDEM_CASES(Smoke, Atoms, each_instruction);
TANDEM_CASES(Full, Atoms, each_tile);

}  // namespace
}  // namespace tandem::test

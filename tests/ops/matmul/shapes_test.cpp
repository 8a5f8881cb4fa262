// Products that are awkward in some way, with every solver. Types, layouts and epilogues each make
// their own programs while sizes do not, so the Smoke cases vary sizes within a few such families.
#include "core/api/handle.hpp"
#include "tests/ops/matmul/matmul_cases.hpp"

namespace tandem::test {
namespace {

using enum Storage;

/// The letters are BLAS's: whether a and b are transposed. `nt` is a linear layer's.
constexpr std::array nt{row_major, column_major, row_major};
constexpr std::array tn{column_major, row_major, row_major};
constexpr std::array tt{column_major, column_major, row_major};

constexpr miopenDataType_t fp32 = miopenFloat;
constexpr miopenDataType_t fp16 = miopenHalf;
constexpr miopenDataType_t bf16 = miopenBFloat16;
constexpr miopenDataType_t fp64 = miopenDouble;
constexpr miopenDataType_t int8 = miopenInt8;
constexpr miopenDataType_t int32 = miopenInt32;

constexpr reference::Activation relu{miopenActivationRELU};
constexpr reference::Activation leaky{miopenActivationLEAKYRELU, 0.25};
constexpr Residual separate = Residual::separate;
constexpr Residual in_place = Residual::in_place;
constexpr Configs sampled = Configs::sampled;
constexpr Configs all = Configs::all;

// clang-format off
const std::vector<MatmulCase> smoke_cases{
    {.name = "fp32_linear", .a = {40, 1032}, .b = {1032, 72}, .storage = nt, .bias = {72}, .activation = relu},
    {.name = "fp32_packed", .a = {40, 1032}, .b = {1032, 72}, .storage = nt, .bias = {72}, .activation = relu, .packs_weights = true},
    {.name = "fp32_broadcast_batches", .a = {2, 1, 3, 1032}, .b = {3, 1032, 40}, .storage = nt, .gap = 8, .bias = {40}, .activation = relu},
    {.name = "fp32_packed_batch", .a = {3, 1, 7, 40}, .b = {2, 40, 72}, .storage = nt, .bias = {72}, .activation = relu, .packs_weights = true},
    {.name = "fp32_one_row_for_two", .a = {1, 1032}, .b = {1032, 40}, .c = {2, 1, 40}, .storage = nt, .bias = {40}, .activation = relu},
    {.name = "fp32_few_rows", .a = {3, 1032}, .b = {1032, 40}, .storage = nt, .bias = {40}, .activation = relu},
    {.name = "fp16_tiles", .a = {136, 72}, .b = {72, 136}, .type = fp16, .storage = nt, .bias = {136}, .activation = relu},
    {.name = "fp16_split_k", .a = {24, 520}, .b = {520, 72}, .type = fp16, .storage = nt, .bias = {72}, .activation = relu},
    {.name = "bf16_everything", .a = {2, 37, 19}, .b = {2, 19, 21}, .type = bf16, .c_type = fp32, .storage = {column_major, spread, column_major}, .gap = 3,
     .alpha = 0.5, .beta = -2, .bias = {37, 1}, .bias_type = bf16, .residual = in_place, .activation = leaky},
};

const std::vector<MatmulCase> types{
    {.name = "fp32", .a = {70, 72}, .b = {72, 136}},
    {.name = "fp32_to_fp16", .a = {70, 72}, .b = {72, 136}, .c_type = fp16, .bias = {136}, .bias_type = fp32},
    {.name = "fp32_to_bf16", .a = {70, 72}, .b = {72, 136}, .c_type = bf16, .storage = nt, .beta = 1},
    {.name = "tf32", .a = {70, 72}, .b = {72, 136}, .allows_tf32 = true},
    {.name = "tf32_to_fp16", .a = {70, 72}, .b = {72, 136}, .c_type = fp16, .storage = nt, .allows_tf32 = true},
    {.name = "fp16_to_fp32", .a = {70, 72}, .b = {72, 136}, .type = fp16, .c_type = fp32, .storage = nt, .bias = {136}, .bias_type = fp16},
    {.name = "fp16_to_bf16", .a = {70, 72}, .b = {72, 136}, .type = fp16, .c_type = bf16},
    {.name = "bf16_to_fp32", .a = {72, 70}, .b = {70, 136}, .type = bf16, .c_type = fp32, .storage = tn, .beta = 1},
    {.name = "bf16_to_fp16", .a = {70, 72}, .b = {72, 136}, .type = bf16, .c_type = fp16, .storage = nt, .bias = {136}, .bias_type = int32},
    {.name = "fp64", .a = {2, 70, 73}, .b = {73, 67}, .type = fp64, .storage = nt, .alpha = 0.5, .beta = 2, .bias = {67}, .residual = separate, .activation = leaky},
    {.name = "fp64_fp32_bias", .a = {3, 1500}, .b = {1500, 67}, .type = fp64, .bias = {67}, .bias_type = fp32},
    {.name = "int8_to_int32", .a = {70, 75}, .b = {75, 67}, .type = int8, .storage = nt},
    {.name = "int8_to_int32_scaled", .a = {70, 75}, .b = {75, 67}, .type = int8, .alpha = 0.125, .beta = 0.5, .bias = {67}, .bias_type = fp32, .activation = relu},
    {.name = "int8_saturates", .a = {70, 75}, .b = {75, 67}, .type = int8, .c_type = int8, .storage = nt, .alpha = 0x1p-8, .bias = {67}, .bias_type = int32, .residual = separate},
    {.name = "int8_saturates_unscaled", .a = {3, 1100}, .b = {1100, 67}, .type = int8, .c_type = int8, .beta = 1},
    {.name = "int32_saturates", .a = {33, 75}, .b = {75, 35}, .type = int8, .alpha = 0x1p16},
    {.name = "int8_to_fp32", .a = {70, 75}, .b = {75, 67}, .type = int8, .c_type = fp32, .storage = tn, .alpha = 0x1p-10, .bias = {67}},
    {.name = "int8_to_fp16", .a = {8, 1100}, .b = {1100, 67}, .type = int8, .c_type = fp16, .storage = nt, .alpha = 0x1p-10, .bias = {67}, .activation = relu},
    {.name = "int8_to_bf16", .a = {70, 75}, .b = {75, 67}, .type = int8, .c_type = bf16, .storage = tt},
};

const std::vector<MatmulCase> layouts{
    {.name = "fp32_tn", .a = {132, 70}, .b = {70, 140}, .storage = tn},
    {.name = "fp32_tt_odd", .a = {131, 69}, .b = {69, 133}, .storage = tt},
    {.name = "fp32_odd_strides", .a = {3, 64, 64}, .b = {3, 64, 64}, .storage = nt, .gap = 1},
    {.name = "fp32_column_major", .a = {68, 36}, .b = {36, 140}, .storage = {column_major, column_major, column_major}, .bias = {140}},
    {.name = "fp32_no_unit_stride", .a = {2, 37, 41}, .b = {2, 41, 43}, .storage = {spread, spread, spread}, .beta = 1},
    {.name = "fp32_unaligned", .a = {72, 40}, .b = {40, 72}, .storage = nt, .placement = Placement::unaligned, .bias = {72}, .activation = relu},
    {.name = "fp16_nn", .a = {200, 136}, .b = {136, 264}, .type = fp16},
    {.name = "fp16_tn", .a = {200, 135}, .b = {135, 264}, .type = fp16, .storage = tn},
    {.name = "bf16_tt", .a = {200, 136}, .b = {136, 263}, .type = bf16, .storage = tt},
    {.name = "fp16_column_major_c", .a = {200, 136}, .b = {136, 72}, .type = fp16, .storage = {row_major, column_major, column_major}, .bias = {72}},
    {.name = "fp16_spread_c", .a = {72, 136}, .b = {136, 72}, .type = fp16, .storage = {row_major, column_major, spread}},
    {.name = "fp16_padded", .a = {2, 131, 72}, .b = {2, 72, 136}, .type = fp16, .storage = nt, .gap = 8},
    {.name = "fp16_padded_to_16_bytes", .a = {131, 69}, .b = {69, 133}, .type = fp16, .storage = nt, .gap = 3},
    {.name = "fp16_odd", .a = {131, 69}, .b = {69, 133}, .type = fp16, .storage = nt},
    {.name = "fp16_unaligned", .a = {72, 72}, .b = {72, 72}, .type = fp16, .storage = nt, .placement = Placement::unaligned},
    {.name = "tf32_padded", .a = {2, 131, 69}, .b = {2, 69, 133}, .storage = nt, .gap = 3, .allows_tf32 = true},
};

const std::vector<MatmulCase> batches{
    {.name = "fp32_three_axes_merge", .a = {2, 3, 2, 33, 24}, .b = {2, 3, 2, 24, 40}, .storage = nt},
    {.name = "fp32_three_axes_apart", .a = {2, 3, 2, 33, 24}, .b = {2, 3, 2, 24, 40}, .storage = nt, .gap = 4},
    {.name = "fp32_crossed_broadcasts", .a = {2, 1, 3, 33, 24}, .b = {4, 1, 24, 40}, .storage = nt, .bias = {2, 1, 1, 1, 40}},
    {.name = "fp32_only_c_is_batched", .a = {33, 24}, .b = {24, 40}, .c = {2, 3, 33, 40}, .storage = nt, .bias = {3, 1, 40}},
    {.name = "fp32_one_row_for_all", .a = {1, 264}, .b = {264, 40}, .c = {5, 1, 40}, .storage = nt, .bias = {5, 1, 40}},
    {.name = "fp32_many_small", .a = {70'000, 2, 3}, .b = {70'000, 3, 2}},
    {.name = "fp16_three_axes_merge", .a = {2, 3, 2, 70, 72}, .b = {2, 3, 2, 72, 40}, .type = fp16, .storage = nt},
    {.name = "fp16_three_axes_apart", .a = {2, 3, 2, 70, 72}, .b = {2, 3, 2, 72, 40}, .type = fp16, .storage = nt, .gap = 8},
    {.name = "fp16_crossed_broadcasts", .a = {2, 1, 3, 70, 72}, .b = {4, 1, 72, 40}, .type = fp16, .storage = nt},
    {.name = "fp16_shared_weights", .a = {3, 5, 37, 72}, .b = {72, 136}, .type = fp16, .storage = nt},
    {.name = "fp16_shared_weights_apart", .a = {3, 5, 37, 72}, .b = {1, 1, 72, 136}, .type = fp16, .storage = nt, .gap = 8},
    {.name = "fp16_shared_weights_row_bias", .a = {5, 37, 72}, .b = {72, 136}, .type = fp16, .storage = nt, .bias = {37, 1}},
    {.name = "fp16_one_row_for_all", .a = {1, 72}, .b = {72, 136}, .c = {37, 1, 136}, .type = fp16, .storage = nt},
    {.name = "fp16_shared_a", .a = {70, 72}, .b = {5, 72, 136}, .type = fp16},
    {.name = "fp16_heads", .a = {2, 3, 77, 80}, .b = {2, 3, 80, 64}, .type = fp16, .storage = {row_major, heads, heads}},
    {.name = "fp16_batched_split_k", .a = {3, 40, 4104}, .b = {3, 4104, 48}, .type = fp16, .storage = nt},
    {.name = "fp16_many_small", .a = {66'000, 2, 8}, .b = {66'000, 8, 2}, .type = fp16, .storage = nt},
};

const std::vector<MatmulCase> thin_products{
    {.name = "fp32_1_row", .a = {1, 4100}, .b = {4100, 131}, .storage = nt, .configs = sampled},
    {.name = "fp32_1_row_nn", .a = {1, 4099}, .b = {4099, 260}, .configs = sampled},
    {.name = "fp32_3_rows_odd", .a = {3, 2051}, .b = {2051, 67}, .storage = nt},
    {.name = "fp32_3_rows_nn", .a = {3, 2051}, .b = {2051, 67}},
    {.name = "fp32_8_rows", .a = {8, 2056}, .b = {2056, 136}, .storage = nt},
    {.name = "fp32_16_rows_nn", .a = {16, 2056}, .b = {2056, 136}},
    {.name = "fp32_few_rows_packed", .a = {2, 2056}, .b = {2056, 136}, .packs_weights = true},
    {.name = "fp32_few_rows_batched", .a = {2, 3, 3, 520}, .b = {3, 520, 72}, .storage = tt, .gap = 4, .alpha = 2, .beta = 1, .bias = {72}, .residual = separate},
    {.name = "bf16_1_row", .a = {1, 4104}, .b = {4104, 1031}, .type = bf16, .storage = nt, .bias = {1031}, .configs = all},
    {.name = "bf16_1_row_nn", .a = {1, 4103}, .b = {4103, 520}, .type = bf16, .configs = sampled},
    {.name = "bf16_3_rows", .a = {3, 4104}, .b = {4104, 131}, .type = bf16, .storage = nt, .bias = {131}},
    {.name = "fp16_3_rows_odd", .a = {3, 2051}, .b = {2051, 67}, .type = fp16, .storage = nt},
    {.name = "fp16_8_rows_nn", .a = {8, 2056}, .b = {2056, 136}, .type = fp16},
    {.name = "bf16_8_rows", .a = {8, 2056}, .b = {2056, 136}, .type = bf16, .storage = nt, .bias = {136}},
    {.name = "bf16_16_rows", .a = {16, 4104}, .b = {4104, 520}, .type = bf16, .storage = nt, .bias = {520}, .configs = all},
    {.name = "fp16_16_rows_nn", .a = {16, 2056}, .b = {2056, 136}, .type = fp16},
    {.name = "fp32_1_column", .a = {261, 1032}, .b = {1032, 1}, .bias = {261, 1}},
    {.name = "fp16_3_columns", .a = {261, 1032}, .b = {1032, 3}, .type = fp16, .storage = nt, .bias = {3}},
    {.name = "fp16_8_columns_tn", .a = {264, 1031}, .b = {1031, 8}, .type = fp16, .storage = tn},
    {.name = "fp32_k_of_1", .a = {131, 1}, .b = {1, 67}},
    {.name = "fp16_k_of_1", .a = {2, 136, 1}, .b = {2, 1, 72}, .type = fp16},
    {.name = "fp32_dot_product", .a = {1, 5003}, .b = {5003, 1}},
    {.name = "fp16_one_element", .a = {1, 1}, .b = {1, 1}, .type = fp16},
};

const std::vector<MatmulCase> tiles{
    {.name = "fp32", .a = {300, 136}, .b = {136, 268}, .storage = nt, .configs = all},
    {.name = "fp32_split_k", .a = {40, 5003}, .b = {5003, 72}, .alpha = 2, .beta = 1, .bias = {72}, .activation = relu, .configs = sampled},
    {.name = "fp32_packed", .a = {2, 131, 521}, .b = {2, 521, 133}, .storage = nt, .packs_weights = true, .configs = sampled},
    {.name = "tf32", .a = {300, 136}, .b = {136, 268}, .storage = nt, .bias = {268}, .allows_tf32 = true, .configs = sampled},
    {.name = "bf16", .a = {523, 328}, .b = {328, 520}, .type = bf16, .storage = nt, .bias = {520}, .configs = all},
    {.name = "bf16_more_tiles_than_units", .a = {3001, 72}, .b = {72, 1544}, .type = bf16, .storage = nt, .bias = {1544}},
    {.name = "bf16_packed", .a = {131, 136}, .b = {136, 264}, .type = bf16, .packs_weights = true},
    {.name = "fp16_split_k", .a = {136, 8200}, .b = {8200, 72}, .type = fp16, .storage = tn, .beta = 1, .bias = {72}, .residual = in_place, .activation = relu, .configs = sampled},
};

const std::vector<MatmulCase> epilogues{
    {.name = "fp32_alpha_of_0", .a = {70, 40}, .b = {40, 72}, .storage = nt, .alpha = 0, .beta = 2},
    {.name = "fp32_scalar_bias", .a = {70, 40}, .b = {40, 72}, .storage = nt, .alpha = -0.5, .bias = {1}},
    {.name = "fp32_row_bias", .a = {70, 40}, .b = {40, 72}, .storage = nt, .bias = {70, 1}},
    {.name = "fp32_full_bias", .a = {2, 70, 40}, .b = {40, 72}, .storage = nt, .bias = {70, 72}},
    {.name = "fp32_residual_in_place", .a = {70, 1040}, .b = {1040, 72}, .storage = nt, .bias = {72}, .residual = in_place},
    {.name = "fp32_broadcast_residual", .a = {3, 70, 40}, .b = {40, 72}, .storage = nt, .residual = separate, .residual_lengths = {3, 1, 72}, .residual_type = fp16},
    {.name = "fp32_tanh", .a = {70, 40}, .b = {40, 72}, .storage = nt, .alpha = 0.25, .activation = {{miopenActivationTANH, 0.5, 2}}},
    {.name = "fp32_gelu", .a = {70, 40}, .b = {40, 72}, .storage = nt, .alpha = 0.25, .bias = {72}, .activation = {{tandemActivationGELU}}},
    {.name = "fp32_few_rows_hard_swish", .a = {3, 1040}, .b = {1040, 72}, .storage = nt, .alpha = 0.125, .residual = in_place, .activation = {{tandemActivationHardSwish}}},
    {.name = "fp16_blend", .a = {200, 72}, .b = {72, 136}, .type = fp16, .storage = nt, .alpha = 2, .beta = -1},
    {.name = "fp16_batch_bias", .a = {3, 200, 72}, .b = {3, 72, 136}, .type = fp16, .storage = nt, .bias = {3, 1, 136}, .bias_type = fp32},
    {.name = "fp16_full_bias_and_residual", .a = {200, 72}, .b = {72, 136}, .type = fp16, .storage = nt, .bias = {200, 136}, .residual = separate},
    {.name = "fp16_residual_relu", .a = {200, 72}, .b = {72, 136}, .type = fp16, .storage = nt, .bias = {136}, .residual = separate, .activation = relu, .configs = sampled},
    {.name = "fp16_fp32_residual", .a = {200, 72}, .b = {72, 136}, .type = fp16, .storage = nt, .residual = separate, .residual_type = fp32},
    {.name = "bf16_residual_in_place", .a = {2, 200, 72}, .b = {2, 72, 136}, .type = bf16, .storage = nt, .bias = {136}, .residual = in_place},
    {.name = "bf16_shared_residual", .a = {3, 200, 72}, .b = {72, 136}, .type = bf16, .storage = nt, .residual = separate, .residual_lengths = {200, 136}},
    {.name = "bf16_gelu_tanh", .a = {200, 72}, .b = {72, 136}, .type = bf16, .storage = nt, .alpha = 0.25, .bias = {136}, .activation = {{tandemActivationGELUTanh}}},
    {.name = "fp16_silu", .a = {200, 72}, .b = {72, 136}, .type = fp16, .alpha = 0.25, .activation = {{tandemActivationSiLU}}},
    {.name = "fp16_clamp", .a = {200, 72}, .b = {72, 136}, .type = fp16, .storage = nt, .bias = {136}, .activation = {{miopenActivationCLAMP, -1, 3}}},
};

const std::vector<MatmulCase> small_integer_sums{
    {.name = "tiles", .a = {19, 2100}, .b = {2100, 21}, .type = int8, .storage = nt, .beta = 1, .bias = {21}},
};

const std::vector<MatmulCase> integer_sums{
    {.name = "split_k", .a = {40, 9001}, .b = {9001, 35}, .type = int8, .beta = 1, .bias = {35}, .configs = sampled},
    {.name = "few_rows", .a = {3, 9001}, .b = {9001, 67}, .type = int8, .storage = nt, .beta = 1, .bias = {67}},
    {.name = "residual", .a = {2, 70, 2100}, .b = {2100, 67}, .type = int8, .storage = nt, .bias = {70, 1}, .residual = separate},
};
// clang-format on

class Matmul : public MatmulTest {};
TEST_P(Matmul, MatchesReference) {
    check(given());
}
TANDEM_CASES(Smoke, Matmul, smoke_cases);
TANDEM_CASES(FullTypes, Matmul, types);
TANDEM_CASES(FullLayouts, Matmul, layouts);
TANDEM_CASES(FullBatches, Matmul, batches);
TANDEM_CASES(FullThin, Matmul, thin_products);
TANDEM_CASES(FullTiles, Matmul, tiles);
TANDEM_CASES(FullEpilogues, Matmul, epilogues);

class MatmulPlans : public DeviceTest {};

TEST_P(MatmulPlans, KeepUnalignedMatricesFromTheGeneralSolver) {
    const MatmulTrial trial(handle, {.a = {72, 72},
                                     .b = {72, 72},
                                     .storage = nt,
                                     .placement = Placement::unaligned,
                                     .bias = {72},
                                     .activation = relu});
    EXPECT_TRUE(trial.run_and_compare());
    EXPECT_NE(support::solver_name(handle.last_solver()), "MatmulGeneral");
}

TEST_P(MatmulPlans, PackOnlyTheMatricesThatBHas) {
    const auto packed_bytes = [&](std::int64_t repeats) {
        const MatmulTrial trial(handle, {.a = {repeats, 2, 7, 40},
                                         .b = {2, 40, 72},
                                         .storage = nt,
                                         .bias = {72},
                                         .activation = relu,
                                         .packs_weights = true});
        EXPECT_TRUE(trial.run_and_compare());
        return api::handle_of(handle)
            .selector()
            .latest_shortlist()
            ->candidates[0]
            .plan.packed_bytes;
    };
    EXPECT_EQ(packed_bytes(5), packed_bytes(1));
}

TANDEM_SUITE(Smoke, MatmulPlans);

class IntegerMatmul : public MatmulTest {};
TEST_P(IntegerMatmul, IsExactBeyondWhatFloatHolds) {
    check_on(given(), {MatmulData::large_integers});
}
TANDEM_CASES(Smoke, IntegerMatmul, small_integer_sums);
TANDEM_CASES(Full, IntegerMatmul, integer_sums);

}  // namespace
}  // namespace tandem::test

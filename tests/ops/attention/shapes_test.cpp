// Attention's options and shapes. Each type, padded head size, tile and kind of bias or dropout is
// a program of its own, so the Smoke cases keep to a few of those and vary the rest.
#include "core/api/handle.hpp"
#include "tests/ops/attention/attention_cases.hpp"
#include "tests/ops/common/other_processors.hpp"

namespace tandem::test {
namespace {

using enum Order;

constexpr auto fp16 = miopenHalf;
constexpr auto bf16 = miopenBFloat16;
constexpr auto top_left = tandemCausalTopLeft;
constexpr auto bottom_right = tandemCausalBottomRight;
constexpr auto all = Configs::all;

// clang-format off
const std::vector<AttentionCase> options{
    {.name = "plain", .batch = 2, .queries = 37, .keys = 101},
    {.name = "causal_with_gaps", .batch = 2, .queries = 43, .keys = 101, .key_size = 20, .value_size = 12, .order = bhsd_with_gaps, .causal = top_left},
    {.name = "cache", .batch = 2, .queries = 37, .keys = 101, .order = bhsd, .causal = bottom_right, .key_lengths = {70, 20}},
    {.name = "everything", .type = bf16, .batch = 2, .heads = 4, .key_heads = 2, .queries = 19, .keys = 45, .key_size = 21, .value_size = 30, .order = bhds, .causal = bottom_right, .bias = {4, 19, 45}, .key_lengths = {45, 33}, .dropout = 0.25, .scale = -0.2},
    {.name = "split_keys", .heads = 3, .key_heads = 1, .keys = 1100, .key_lengths = {700}, .has_gradient = false},
    {.name = "few_queries", .batch = 2, .key_heads = 1, .queries = 2, .keys = 53, .value_size = 16, .causal = bottom_right, .key_lengths = {53, 1}, .has_gradient = false},
};

const std::vector<AttentionCase> on_each_instruction{
    {.name = "fp16", .type = fp16, .key_heads = 1, .queries = 35, .keys = 75, .key_size = 64, .value_size = 56, .causal = bottom_right},
};

const std::vector<AttentionCase> shapes{
    {.name = "one_of_everything", .heads = 1, .key_size = 1},
    {.name = "whole_tiles", .type = bf16, .queries = 256, .keys = 256, .key_size = 64, .configs = all},
    {.name = "vision", .type = fp16, .batch = 3, .queries = 197, .keys = 197, .key_size = 64},
    {.name = "causal_128", .type = bf16, .heads = 4, .key_heads = 2, .queries = 300, .keys = 300, .key_size = 128, .causal = top_left, .configs = all},
    {.name = "fp32_64", .queries = 200, .keys = 333, .key_size = 64, .causal = bottom_right, .configs = all},
    {.name = "more_queries_than_keys", .type = bf16, .queries = 300, .keys = 77, .key_size = 40, .causal = bottom_right},
    {.name = "more_keys_than_queries", .type = fp16, .queries = 77, .keys = 300, .key_size = 80, .causal = top_left},
    {.name = "most_keys_unseen", .type = bf16, .queries = 4, .keys = 250, .key_size = 128, .causal = top_left},
    {.name = "latent", .type = bf16, .queries = 70, .keys = 90, .key_size = 192, .value_size = 128},
    {.name = "size_256", .type = fp16, .heads = 1, .queries = 70, .keys = 90, .key_size = 256},
    {.name = "size_320", .type = bf16, .heads = 1, .queries = 40, .keys = 50, .key_size = 8, .value_size = 320},
    {.name = "size_512", .type = bf16, .heads = 1, .queries = 70, .keys = 90, .key_size = 512},
    {.name = "fp32_512", .heads = 1, .queries = 70, .keys = 90, .key_size = 512},
    {.name = "unaligned", .type = fp16, .queries = 70, .keys = 90, .key_size = 64, .placement = Placement::unaligned},
    {.name = "padding_bias", .type = fp16, .batch = 2, .queries = 130, .keys = 150, .key_size = 64, .bias = {2, 1, 1, 150}, .bias_type = miopenFloat},
    {.name = "bias_of_queries", .queries = 70, .keys = 90, .bias = {70, 1}},
    {.name = "dropout", .type = bf16, .batch = 2, .heads = 6, .key_heads = 2, .queries = 130, .keys = 150, .key_size = 64, .dropout = 0.1, .configs = all},
    {.name = "all_dropped", .queries = 20, .keys = 30, .dropout = 1},
    {.name = "lengths_out_of_range", .type = bf16, .batch = 4, .queries = 70, .keys = 200, .key_size = 64, .key_lengths = {-3, 0, 129, 1000}},
    {.name = "long_cache", .type = bf16, .batch = 3, .heads = 8, .key_heads = 1, .keys = 5000, .key_size = 128, .causal = bottom_right, .key_lengths = {5000, 1, 2500}, .configs = all},
    {.name = "decoding_with_a_bias", .type = fp16, .batch = 2, .keys = 333, .key_size = 80, .order = bhsd_with_gaps, .bias = {2, 1, 1, 333}},
    {.name = "long_cache_with_options", .type = fp16, .queries = 3, .keys = 3000, .key_size = 64, .causal = bottom_right, .bias = {3000}, .dropout = 0.5},
};

const std::vector<AttentionCase> on_a_cpu{
    {.name = "several_tiles", .key_heads = 1, .queries = 301, .keys = 603, .key_size = 37, .value_size = 50, .causal = bottom_right, .bias = {603}, .key_lengths = {515}, .dropout = 0.25},
    {.name = "largest_head", .heads = 1, .queries = 70, .keys = 100, .key_size = 512},
    {.name = "few_queries", .key_heads = 1, .queries = 2, .keys = 101, .key_size = 48, .causal = bottom_right, .bias = {101}},
};
// clang-format on

class Attention : public AttentionTest<CaseTest<AttentionCase>> {};
TEST_P(Attention, MatchesReference) {
    check(AttentionData(given()));
}
TANDEM_CASES(Smoke, Attention, options);
TANDEM_CASES(Full, Attention, shapes);

/// The tests run each suite of this name's start on every emulated generation of each vendor's
/// GPUs.
class AtomsOfAttention : public Attention {};
TEST_P(AtomsOfAttention, MatchReference) {
    check(AttentionData(given()));
    api::Handle& inside = api::handle_of(handle);
    if (inside.queue().device().matrix_unit == MatrixUnit::none) return;
    EXPECT_EQ(inside.selector().latest_shortlist()->candidates.front().solver->name,
              "AttentionMatrixCore");
}
TANDEM_CASES(Smoke, AtomsOfAttention, on_each_instruction);

class OtherProcessorsAttention : public Attention {};
TEST_P(OtherProcessorsAttention, WithFourLanesAndManyCores) {
    as_another_processor(handle, 4, 61, [&] { check(AttentionData(given())); });
}
TEST_P(OtherProcessorsAttention, WithEightLanesAndOneCore) {
    as_another_processor(handle, 8, 1, [&] { check(AttentionData(given())); });
}
TANDEM_CASES(Full, OtherProcessorsAttention, on_a_cpu);

}  // namespace
}  // namespace tandem::test

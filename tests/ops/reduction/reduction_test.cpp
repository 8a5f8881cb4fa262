// Reductions: their results, their indices, what they do with NaNs, and their refusals.
#include "reference/reduction.hpp"

#include <cmath>

#include "reference/hard_data.hpp"
#include "tests/harness/hard_inputs.hpp"
#include "tests/harness/precision.hpp"
#include "tests/harness/support.hpp"
#include "tests/ops/common/arrangement.hpp"
#include "tests/ops/common/other_processors.hpp"

namespace tandem::test {
namespace {

using enum Arrangement;
using reference::Lengths;

struct ReductionCase {
    std::string_view name;
    miopenReduceTensorOp_t operation;
    Lengths a;
    Lengths c;
    miopenDataType_t type = miopenFloat;
    Arrangement arrangement = channels_first;
    float alpha = 1;
    float beta = 0;
    miopenDataType_t c_type = type;
    Placement placement = Placement::aligned;
};
using test::operator<<;  // NOLINT(misc-unused-using-decls): GoogleTest finds it by its argument.

// clang-format off
const std::vector<ReductionCase> small{
    {"sum", MIOPEN_REDUCE_TENSOR_ADD, {3, 5, 7, 2}, {1, 5, 1, 2}, miopenFloat, gapped, 2, -1},
    {"product", MIOPEN_REDUCE_TENSOR_MUL, {4, 9}, {4, 1}, miopenBFloat16},
    {"least", MIOPEN_REDUCE_TENSOR_MIN, {3, 4, 5, 6}, {3, 1, 1, 6}, miopenHalf, channels_last},
    {"largest_in_parts", MIOPEN_REDUCE_TENSOR_MAX, {5, 8, 30, 31}, {1, 1, 1, 1}, miopenHalf, channels_last, 0.5, 1},
    {"magnitude_in_parts", MIOPEN_REDUCE_TENSOR_AMAX, {2100, 3}, {1, 3}},
    {"mean", MIOPEN_REDUCE_TENSOR_AVG, {2, 3, 2, 3, 2, 3}, {1, 3, 1, 3, 1, 3}, miopenHalf, channels_first, 1, 0, miopenFloat, Placement::unaligned},
    {"norm1", MIOPEN_REDUCE_TENSOR_NORM1, {7}, {1}},
    {"norm2_across", MIOPEN_REDUCE_TENSOR_NORM2, {1500, 12}, {1, 12}},
    {"nothing_to_reduce", MIOPEN_REDUCE_TENSOR_NORM1, {2, 3}, {2, 3}},
};

const std::vector<ReductionCase> large{
    {"rows", MIOPEN_REDUCE_TENSOR_ADD, {2048, 1024}, {2048, 1}, miopenHalf},
    {"columns", MIOPEN_REDUCE_TENSOR_MIN, {2048, 1024}, {1, 1024}, miopenBFloat16},
    {"channels", MIOPEN_REDUCE_TENSOR_AVG, {16, 64, 28, 28}, {1, 64, 1, 1}},
    {"everything", MIOPEN_REDUCE_TENSOR_AMAX, {3000001}, {1}},
    {"fp64", MIOPEN_REDUCE_TENSOR_NORM2, {100, 60, 16, 24}, {1, 60, 1, 24}, miopenDouble, channels_first, 2, 3},
};

const std::vector<ReductionCase> hard{
    {"sum", MIOPEN_REDUCE_TENSOR_ADD, {16400}, {1}},
    {"product", MIOPEN_REDUCE_TENSOR_MUL, {4, 9}, {4, 1}},
    {"least", MIOPEN_REDUCE_TENSOR_MIN, {700, 3}, {1, 3}, miopenHalf},
    {"largest", MIOPEN_REDUCE_TENSOR_MAX, {3, 700}, {3, 1}},
    {"largest_of_many", MIOPEN_REDUCE_TENSOR_MAX, {61, 269}, {61, 1}},
    {"magnitude", MIOPEN_REDUCE_TENSOR_AMAX, {3, 70}, {3, 1}, miopenBFloat16},
    {"mean", MIOPEN_REDUCE_TENSOR_AVG, {3000, 2}, {1, 2}},
    {"norm1", MIOPEN_REDUCE_TENSOR_NORM1, {2, 3000}, {2, 1}},
    {"norm2", MIOPEN_REDUCE_TENSOR_NORM2, {1500, 12}, {1, 12}},
};

// Ragged sizes that take each path of a CPU's kernels.
const std::vector<ReductionCase> on_a_cpu{
    {"sum_of_planes", MIOPEN_REDUCE_TENSOR_ADD, {9, 3, 101, 77}, {1, 3, 1, 1}, miopenFloat, channels_first, 2, -1},
    {"mean_of_pixels", MIOPEN_REDUCE_TENSOR_AVG, {3, 275, 5, 7}, {3, 275, 1, 1}, miopenHalf, channels_last, 1, 0, miopenFloat},
    {"largest_of_short_rows", MIOPEN_REDUCE_TENSOR_MAX, {3301, 5}, {3301, 1}},
    {"largest_in_parts", MIOPEN_REDUCE_TENSOR_MAX, {140003}, {1}},
    {"least_across_in_parts", MIOPEN_REDUCE_TENSOR_MIN, {7001, 19}, {1, 19}},
    {"magnitude_of_planes", MIOPEN_REDUCE_TENSOR_AMAX, {2, 7, 5, 301}, {2, 1, 5, 1}, miopenBFloat16},
    {"least_of_batches_in_parts", MIOPEN_REDUCE_TENSOR_MIN, {37, 3, 101, 19}, {1, 3, 1, 19}},
    {"mean_of_batches", MIOPEN_REDUCE_TENSOR_AVG, {3, 5, 7, 3, 11}, {1, 5, 1, 3, 1}},
    {"product", MIOPEN_REDUCE_TENSOR_MUL, {1901, 9}, {1901, 1}},
    {"norm1_across", MIOPEN_REDUCE_TENSOR_NORM1, {17, 1031}, {1, 1031}},
    {"norm2_in_parts", MIOPEN_REDUCE_TENSOR_NORM2, {140003}, {1}},
};
// clang-format on

class Reduction : public CaseTest<ReductionCase> {
protected:
    void SetUp() override { SKIP_UNLESS_COMPUTES_IN(handle, given().type); }

    [[nodiscard]] static const void* factor(const float& narrow, const double& wide) {
        return given().type == miopenDouble ? static_cast<const void*>(&wide) : &narrow;
    }

    void check(const reference::HostTensor& input,
               miopenNanPropagation_t nan = MIOPEN_NOT_PROPAGATE_NAN);

    /// Few distinct values, so that extremes tie.
    [[nodiscard]] reference::HostTensor ordinary_values() const {
        return given().operation == MIOPEN_REDUCE_TENSOR_MUL
                   ? reference::random_reals(a_form, 1, -2, 2)
                   : reference::random_integers(a_form, 1, -200, 200);
    }

    reference::Description a_form = arranged(given().type, given().a, given().arrangement);
};

void Reduction::check(const reference::HostTensor& input, miopenNanPropagation_t nan) {
    const reference::Description c_form = arranged(given().c_type, given().c, given().arrangement);
    const reference::HostTensor old = old_output(c_form, given().beta);
    reference::Reduced expected = reference::reduce(given().operation, input, c_form, nan);
    reference::scale(expected.values, given().alpha);
    reference::add(expected.values, old, given().beta);

    const support::ReductionDescriptor descriptor(given().operation, miopenFloat, nan, true);
    const TestTensor a(handle, input, given().placement, 1);
    const TestTensor c(handle, old, given().placement, 2);
    const TestTensor indices(handle, reference::packed(miopenInt32, given().c));
    std::size_t index_bytes = 1;
    std::size_t workspace_bytes = 1;
    ASSERT_SUCCESS(miopenGetReductionIndicesSize(handle, descriptor, a.descriptor, c.descriptor,
                                                 &index_bytes));
    ASSERT_SUCCESS(miopenGetReductionWorkspaceSize(handle, descriptor, a.descriptor, c.descriptor,
                                                   &workspace_bytes));
    const bool is_extreme = given().operation >= MIOPEN_REDUCE_TENSOR_MIN &&
                            given().operation <= MIOPEN_REDUCE_TENSOR_AMAX;
    EXPECT_EQ(index_bytes, is_extreme ? indices.size() : 0);
    EXPECT_EQ(workspace_bytes, 0U);
    for_each_solver([&] {
        c.reset();
        indices.reset();
        ASSERT_SUCCESS(miopenReduceTensor(handle, descriptor, indices.data(), index_bytes, nullptr,
                                          0, factor(given().alpha, given().alpha), a.descriptor,
                                          a.data(), factor(given().beta, given().beta),
                                          c.descriptor, c.data()));
        EXPECT_TRUE(c.matches(expected.values));
        EXPECT_TRUE(is_extreme ? indices.matches(expected.indices, reference::Match::exact)
                               : indices.is_unchanged());
    });
}

TEST_P(Reduction, MatchesTheReference) {
    check(ordinary_values());
}

TANDEM_CASES(Smoke, Reduction, small);
TANDEM_CASES(Full, Reduction, large);

class ReductionHardData : public Reduction {};

TEST_P(ReductionHardData, MatchesTheReference) {
    for_each_hard_input(a_form, Role::data, [&](const auto& input) { check(input); });
    check(hard_values(a_form, reference::Hardship::non_finite, 2), MIOPEN_PROPAGATE_NAN);
    // Their squares underflow.
    check(reference::random_reals(a_form, 1, -1e-30, 1e-30));
}

TANDEM_CASES(Smoke, ReductionHardData, hard);
TANDEM_CASES(Full, ReductionHardData, large);
TANDEM_CASES(FullCpu, ReductionHardData, on_a_cpu);

class OtherProcessorsReduction : public Reduction {
protected:
    void check_with(int vector_width, int cores) {
        as_another_processor(handle, vector_width, cores, [&] { check(ordinary_values()); });
    }
};

TEST_P(OtherProcessorsReduction, WithFourLanesAndManyCores) {
    check_with(4, 61);
}

TEST_P(OtherProcessorsReduction, WithSixteenLanesAndOneCore) {
    check_with(16, 1);
}

TANDEM_CASES(Smoke, OtherProcessorsReduction, on_a_cpu);

class ReductionCall : public DeviceTest {
protected:
    miopenStatus_t largest(miopenNanPropagation_t nan, const TestTensor& output,
                           std::size_t index_bytes = 8) {
        const support::ReductionDescriptor descriptor(MIOPEN_REDUCE_TENSOR_MAX, miopenFloat, nan,
                                                      true);
        return miopenReduceTensor(handle, descriptor, indices.data(), index_bytes, nullptr, 0, &one,
                                  a.descriptor, a.data(), &zero, output.descriptor, output.data());
    }

    TestTensor a{handle,
                 {reference::packed(miopenFloat, {2, 4}), {1, NAN, 3, NAN, NAN, NAN, NAN, NAN}}};
    TestTensor c{handle, reference::packed(miopenFloat, {2, 1})};
    TestTensor indices{handle, reference::packed(miopenInt32, {2})};
};

TEST_P(ReductionCall, PassesOverNansOrTakesTheFirst) {
    ASSERT_SUCCESS(largest(MIOPEN_NOT_PROPAGATE_NAN, c));
    EXPECT_EQ(c.values().values, (std::vector{3.0, -HUGE_VAL}));
    EXPECT_EQ(indices.values().values, (std::vector{2.0, 0.0}));
    ASSERT_SUCCESS(largest(MIOPEN_PROPAGATE_NAN, c));
    EXPECT_TRUE(std::isnan(c.values().values[0]));
    EXPECT_EQ(indices.values().values, (std::vector{1.0, 0.0}));
}

TEST_P(ReductionCall, BadArgumentsWriteNothing) {
    EXPECT_TRUE(fails_with(miopenStatusUnknownError, "indices has 7 bytes",
                           [&] { return largest(MIOPEN_PROPAGATE_NAN, c, 7); }));
    const TestTensor halved(handle, reference::packed(miopenFloat, {1, 2}));
    EXPECT_TRUE(fails_with(miopenStatusUnknownError, "its lengths (2x4) or 1",
                           [&] { return largest(MIOPEN_PROPAGATE_NAN, halved); }));
    EXPECT_TRUE(c.is_unchanged());
    EXPECT_TRUE(halved.is_unchanged());
    EXPECT_TRUE(indices.is_unchanged());
}

TEST_P(ReductionCall, KeepsWideIndicesButRefusesThem) {
    const support::ReductionDescriptor descriptor(MIOPEN_REDUCE_TENSOR_ADD);
    ASSERT_SUCCESS(miopenSetReduceTensorDescriptor(
        descriptor, MIOPEN_REDUCE_TENSOR_MIN, miopenHalf, MIOPEN_PROPAGATE_NAN,
        MIOPEN_REDUCE_TENSOR_FLATTENED_INDICES, MIOPEN_64BIT_INDICES));
    std::tuple<miopenReduceTensorOp_t, miopenDataType_t, miopenNanPropagation_t,
               miopenReduceTensorIndices_t, miopenIndicesType_t>
        fields;
    auto& [operation, type, nan, indexing, width] = fields;
    ASSERT_SUCCESS(
        miopenGetReduceTensorDescriptor(descriptor, &operation, &type, &nan, &indexing, &width));
    EXPECT_EQ(fields, std::tuple(MIOPEN_REDUCE_TENSOR_MIN, miopenHalf, MIOPEN_PROPAGATE_NAN,
                                 MIOPEN_REDUCE_TENSOR_FLATTENED_INDICES, MIOPEN_64BIT_INDICES));
    std::size_t bytes = 0;
    EXPECT_TRUE(fails_with(miopenStatusUnknownError, "only indices of 32 bits", [&] {
        return miopenGetReductionIndicesSize(handle, descriptor, a.descriptor, c.descriptor,
                                             &bytes);
    }));
}

TANDEM_SUITE(Smoke, ReductionCall);

}  // namespace
}  // namespace tandem::test

// Pooling: its results, its indices, its descriptor and its refusals.
#include <array>
#include <cmath>
#include <cstring>

#include "reference/number_format.hpp"
#include "tests/harness/each_hardship.hpp"
#include "tests/harness/support.hpp"
#include "tests/ops/common/arrangement.hpp"
#include "tests/ops/common/other_processors.hpp"

namespace tandem::test {
namespace {

using enum Arrangement;
using reference::Lengths;

constexpr miopenPoolingMode_t maximum = miopenPoolingMax;
constexpr miopenPoolingMode_t average = miopenPoolingAverage;
constexpr miopenPoolingMode_t inclusive = miopenPoolingAverageInclusive;
constexpr miopenPoolingWorkspaceIndexMode_t in_image = miopenPoolingWorkspaceIndexImage;

struct PoolingCase {
    std::string_view name;
    Lengths x;
    reference::Pooling pooling;
    miopenDataType_t type = miopenFloat;
    Arrangement x_arrangement = channels_first;
    Arrangement y_arrangement = x_arrangement;
    miopenIndexType_t index_type = miopenIndexUint8;
    miopenPoolingWorkspaceIndexMode_t index_mode = miopenPoolingWorkspaceIndexMask;
    Placement placement = Placement::aligned;
    Lengths y = reference::pooled_lengths(pooling, x);
};
using test::operator<<;  // NOLINT(misc-unused-using-decls): GoogleTest finds it by its argument.

// clang-format off
const std::vector<PoolingCase> small{
    {"overlapping", {2, 5, 9, 8}, {maximum, {3, 3}, {1, 1}, {2, 2}}},
    {"channels_last", {2, 16, 25, 22}, {maximum, {3, 3}, {1, 1}, {2, 2}}, miopenHalf, channels_last},
    {"planes_average", {3, 12, 23, 21}, {average, {3, 4}, {1, 1}, {2, 1}}},
    {"strips", {3, 9, 21, 32}, {maximum, {3, 3}, {1, 1}, {2, 2}}, miopenHalf},
    {"strips_average", {2, 5, 7, 21, 12}, {average, {2, 3, 5}, {1, 3, 2}, {1, 2, 1}}},
    {"unaligned", {2, 16, 9, 7}, {maximum, {3, 3}, {1, 1}, {2, 2}}, miopenHalf, channels_last, channels_last, miopenIndexUint16, in_image, Placement::unaligned},
    {"skipping", {1, 3, 11, 10}, {maximum, {2, 1}, {0, 0}, {3, 4}}, miopenBFloat16, gapped, gapped, miopenIndexUint32, in_image},
    {"only_padding", {1, 2, 3, 3}, {maximum, {2, 2}, {2, 3}, {1, 2}}, miopenFloat, channels_first, channels_last, miopenIndexUint64},
    {"oversized_window", {2, 3, 2, 3}, {inclusive, {4, 5}, {0, 0}, {1, 1}}},
    {"whole_image", {3, 10, 7, 7}, {average, {7, 7}, {0, 0}, {1, 1}}},
    {"volume", {2, 3, 5, 6, 4}, {maximum, {3, 2, 2}, {1, 0, 1}, {2, 1, 2}}, miopenFloat, channels_last, channels_first, miopenIndexUint16, in_image},
    {"volume_average", {1, 9, 5, 4, 6}, {average, {2, 3, 3}, {1, 1, 2}, {1, 2, 3}}, miopenBFloat16},
    {.name = "strips_into_another_size", .x = {3, 9, 22, 32}, .pooling = {maximum, {3, 3}, {1, 1}, {2, 2}}, .type = miopenHalf, .y = {3, 9, 14, 8}},
    {.name = "same_channels_last", .x = {2, 16, 24, 22}, .pooling = {maximum, {3, 3}, {0, 0}, {2, 2}}, .type = miopenHalf, .x_arrangement = channels_last, .y = {2, 16, 12, 11}},
    {.name = "ceil_inclusive", .x = {1, 2, 6, 7}, .pooling = {inclusive, {3, 2}, {0, 0}, {2, 2}}, .y = {1, 2, 3, 4}},
    {.name = "past_and_short_of_x", .x = {1, 2, 4, 5, 9}, .pooling = {average, {2, 2, 3}, {0, 1, 0}, {3, 2, 1}}, .y = {1, 2, 2, 6, 4}},
    {"long_window", {1, 2, 20, 19}, {average, {10, 11}, {4, 5}, {1, 1}}},
};

const std::vector<PoolingCase> large{
    {"resnet_first", {8, 64, 112, 112}, {maximum, {3, 3}, {1, 1}, {2, 2}}, miopenHalf},
    {"strips_in_image", {3, 9, 21, 40}, {maximum, {2, 4}, {2, 1}, {3, 2}}, miopenFloat, channels_first, channels_first, miopenIndexUint32, in_image},
    {"strips_of_long_indices", {3, 9, 21, 32}, {maximum, {3, 3}, {3, 1}, {2, 2}}, miopenBFloat16, channels_first, channels_first, miopenIndexUint64, in_image},
    {"vectors_of_long_indices", {2, 16, 25, 22}, {maximum, {2, 2}, {2, 1}, {2, 2}}, miopenHalf, channels_last, channels_last, miopenIndexUint64, in_image},
    {"strips_of_two", {3, 25, 21, 14}, {maximum, {3, 3}, {1, 2}, {1, 1}}, miopenBFloat16, channels_first, channels_first, miopenIndexUint16, in_image},
    {"strips_that_skip", {3, 9, 21, 32}, {inclusive, {1, 1}, {0, 0}, {2, 2}}, miopenHalf},
    {"resnet_last", {8, 64, 112, 112}, {maximum, {3, 3}, {1, 1}, {2, 2}}, miopenFloat, channels_last},
    {"vgg", {4, 128, 56, 56}, {maximum, {2, 2}, {0, 0}, {2, 2}}, miopenBFloat16, channels_last, channels_last, miopenIndexUint32, in_image},
    {"vgg_average", {4, 125, 56, 56}, {average, {2, 2}, {0, 0}, {2, 2}}},
    {"inception", {4, 192, 35, 35}, {inclusive, {3, 3}, {1, 1}, {1, 1}}, miopenHalf, channels_last},
    {"head", {16, 2048, 7, 7}, {average, {7, 7}, {0, 0}, {1, 1}}, miopenHalf, channels_last},
    {"volume", {2, 32, 16, 24, 24}, {maximum, {2, 2, 2}, {0, 0, 0}, {2, 2, 2}}, miopenHalf, channels_last},
    {.name = "same", .x = {2, 8, 112, 112}, .pooling = {maximum, {3, 3}, {0, 0}, {2, 2}}, .y = {2, 8, 56, 56}},
    {.name = "same_average", .x = {2, 8, 112, 112}, .pooling = {average, {3, 3}, {0, 0}, {2, 2}}, .type = miopenBFloat16, .y = {2, 8, 56, 56}},
    {.name = "rows_past_x", .x = {3, 9, 21, 32}, .pooling = {maximum, {3, 3}, {0, 0}, {2, 2}}, .y = {3, 9, 12, 20}},
    {"long_strips", {2, 4, 70, 32}, {inclusive, {40, 3}, {19, 1}, {1, 1}}},
};

// Ragged sizes that take each path of a CPU's kernels.
const std::vector<PoolingCase> on_a_cpu{
    {"blocks_of_channels", {1, 83, 15, 14}, {maximum, {3, 3}, {1, 1}, {2, 2}}, miopenFloat, channels_last},
    {"pixels_of_padding", {1, 83, 15, 14}, {maximum, {2, 2}, {2, 3}, {2, 1}}, miopenFloat, channels_last, channels_last, miopenIndexUint32, in_image},
    {"means_of_padding", {1, 83, 15, 14}, {average, {2, 3}, {2, 3}, {1, 2}}, miopenFloat, channels_last},
    {"means_of_a_volume", {1, 19, 9, 11, 10}, {inclusive, {3, 2, 3}, {1, 0, 1}, {2, 1, 2}}, miopenBFloat16, channels_last},
    {"many_windows", {3, 19, 17, 18}, {maximum, {5, 5}, {2, 2}, {1, 1}}, miopenFloat, channels_last},
    {"planes", {3, 19, 17, 18}, {maximum, {3, 2}, {1, 2}, {2, 1}}},
    {"volumes", {2, 9, 9, 11, 10}, {maximum, {2, 2, 3}, {1, 0, 1}, {2, 3, 3}}, miopenHalf, channels_first, channels_first, miopenIndexUint16, in_image},
    {"wide_means", {2, 5, 41, 43}, {average, {3, 19}, {1, 4}, {2, 7}}},
    {"large_planes", {1, 3, 71, 67}, {maximum, {3, 2}, {1, 2}, {1, 1}}},
    {"wide_maxima", {2, 35, 15, 14}, {maximum, {11, 11}, {5, 5}, {1, 1}}, miopenFloat, channels_last},
    {"tall_means", {1, 9, 130, 9}, {average, {110, 3}, {50, 1}, {1, 2}}, miopenFloat, channels_last},
    {"overlapping_means", {3, 5, 17, 18}, {inclusive, {11, 11}, {5, 5}, {1, 1}}},
    {"overlapping_halves", {3, 19, 17, 18}, {maximum, {3, 3}, {1, 1}, {2, 1}}, miopenHalf},
    {"maxima_of_few_channels", {2, 3, 41, 43}, {maximum, {3, 3}, {3, 1}, {2, 2}}, miopenFloat, channels_last},
    {"means_of_few_channels", {2, 3, 41, 43}, {average, {3, 3}, {3, 1}, {2, 2}}, miopenFloat, channels_last},
    {"global_in_parts", {1, 19, 61, 63}, {average, {61, 63}, {0, 0}, {1, 1}}, miopenFloat, channels_last},
    {"global_planes", {3, 113, 7, 7}, {average, {7, 7}, {0, 0}, {1, 1}}},
    {"global_pixels", {3, 113, 7, 7}, {inclusive, {7, 7}, {0, 0}, {1, 1}}, miopenFloat, channels_last},
};
// clang-format on

/// The indices as the workspace holds them: in y's order in memory, without its gaps.
reference::Bytes stored_indices(const PoolingCase& given, const reference::Pooled& pooled) {
    const Lengths& indices = given.index_mode == in_image ? pooled.in_image : pooled.in_window;
    const reference::Description order =
        arranged(given.type, pooled.y.tensor.lengths(),
                 given.y_arrangement == gapped ? channels_first : given.y_arrangement);
    const std::size_t size = std::size_t{1} << given.index_type;
    reference::Bytes bytes(given.pooling.mode == maximum ? indices.size() * size : 0);
    for (std::size_t index = 0; index < bytes.size() / size; ++index) {
        std::memcpy(&bytes[reference::offset_of(order, index) * size], &indices[index], size);
    }
    return bytes;
}

class Pooling : public CaseTest<PoolingCase> {
protected:
    Pooling() {
        support::check(miopenSetPoolingIndexType(descriptor, given().index_type));
        support::check(miopenSetPoolingWorkSpaceIndexMode(descriptor, given().index_mode));
    }

    void check_forward(const reference::HostTensor& input);
    void check_backward(const reference::HostTensor& input, const reference::HostTensor& gradient);

    support::PoolingDescriptor descriptor{given().pooling};
    // Few distinct values, so that most windows hold a tie.
    reference::HostTensor ties = reference::random_integers(
        arranged(given().type, given().x, given().x_arrangement), 1, -4, 4);
    reference::Description output = arranged(given().type, given().y, given().y_arrangement);
    // Laid out like x, which is not always the order of the indices.
    reference::Description like_dy = arranged(given().type, given().y, given().x_arrangement);
};

void Pooling::check_forward(const reference::HostTensor& input) {
    const reference::Pooled pooled = reference::pool_forward(given().pooling, input, given().y);
    const TestTensor x(handle, input, given().placement, 1);
    const TestTensor y(handle, output, given().placement, 2);
    std::size_t bytes = 0;
    ASSERT_SUCCESS(miopenPoolingGetWorkSpaceSizeV2(descriptor, y.descriptor, &bytes));
    const GuardedBuffer workspace(handle, bytes);
    for_each_solver([&] {
        y.reset();
        workspace.reset();
        ASSERT_SUCCESS(miopenPoolingForward(handle, descriptor, &one, x.descriptor, x.data(), &zero,
                                            y.descriptor, y.data(), true, workspace.data(), bytes));
        EXPECT_TRUE(y.matches(pooled.y));
        EXPECT_TRUE(workspace.read() == stored_indices(given(), pooled));
    });
}

void Pooling::check_backward(const reference::HostTensor& input,
                             const reference::HostTensor& gradient) {
    const reference::Pooled pooled = reference::pool_forward(given().pooling, input, given().y);
    const support::TensorDescriptor y(output);
    const TestTensor dy(handle, gradient, given().placement, 3);
    const TestTensor dx(handle, input.description, given().placement, 4);
    const GuardedBuffer workspace(handle, stored_indices(given(), pooled));
    const reference::Expected expected =
        reference::pool_backward(given().pooling, input, dy.values());
    for_each_solver([&] {
        dx.reset();
        ASSERT_SUCCESS(miopenPoolingBackward(handle, descriptor, &one, y, nullptr, dy.descriptor,
                                             dy.data(), dx.descriptor, nullptr, &zero,
                                             dx.descriptor, dx.data(), workspace.data()));
        EXPECT_TRUE(dx.matches(expected));
    });
}

TEST_P(Pooling, Forward) {
    check_forward(ties);
}

TEST_P(Pooling, Backward) {
    check_backward(ties, reference::random_reals(like_dy, 2));
}

TANDEM_CASES(Smoke, Pooling, small);
TANDEM_CASES(Full, Pooling, large);

class HardPooling : public Pooling {};

TEST_P(HardPooling, BothDirections) {
    for_each_hardship([&](const HardValues& hard) {
        check_forward(hard(ties.description));
        check_backward(hard(ties.description), hard(like_dy));
    });
}

TEST_P(HardPooling, TheLargestValuesHaveAFiniteMean) {
    check_forward(reference::filled(
        ties.description,
        reference::round_to(given().type, reference::largest_finite(given().type) * -0.75)));
}

// A maximum and a mean for each tuned kernel, and a long window.
const std::vector<PoolingCase> hard_cases{small[1], small[2], small[3], small[4], small.back()};
TANDEM_CASES(Smoke, HardPooling, hard_cases);
TANDEM_CASES(Full, HardPooling, small);
TANDEM_CASES(FullCpu, HardPooling, on_a_cpu);

class OtherProcessorsPooling : public Pooling {
protected:
    void check_with(int vector_width, int cores) {
        as_another_processor(handle, vector_width, cores, [&] {
            check_forward(ties);
            check_backward(ties, reference::random_reals(like_dy, 2));
        });
    }
};

TEST_P(OtherProcessorsPooling, WithFourLanesAndManyCores) {
    check_with(4, 61);
}

TEST_P(OtherProcessorsPooling, WithSixteenLanesAndOneCore) {
    check_with(16, 1);
}

TANDEM_CASES(Smoke, OtherProcessorsPooling, on_a_cpu);

class LongPooling : public DeviceTest {
protected:
    static constexpr int side = 320;
    static constexpr double count = side * side * side;

    support::DeviceTensor tenths{
        handle, reference::filled(reference::packed(miopenFloat, {1, 1, side, side, side}), 0.1F)};
    TestTensor point{handle, reference::packed(miopenFloat, {1, 1, 1, 1, 1})};
};

TEST_P(LongPooling, AGlobalMeanDoesNotDrift) {
    const support::PoolingDescriptor global({average, Lengths(3, side), {0, 0, 0}, {1, 1, 1}});
    for_each_solver([&] {
        point.reset();
        ASSERT_SUCCESS(miopenPoolingForward(handle, global, &one, tenths.descriptor, tenths.data(),
                                            &zero, point.descriptor, point.data(), false, nullptr,
                                            0));
        EXPECT_NEAR(point.values().values[0], 0.1, 1e-6);
    });
}

TEST_P(LongPooling, TheGradientOfAPointInEveryWindowDoesNotDrift) {
    const support::PoolingDescriptor padded(
        {average, Lengths(3, side), Lengths(3, side - 1), {1, 1, 1}});
    ASSERT_SUCCESS(miopenPoolingBackward(handle, padded, &one, tenths.descriptor, nullptr,
                                         tenths.descriptor, tenths.data(), point.descriptor,
                                         nullptr, &zero, point.descriptor, point.data(), nullptr));
    EXPECT_NEAR(point.values().values[0] / count, 0.1, 1e-6);
}

TANDEM_SUITE(Full, LongPooling);

class PoolingCall : public DeviceTest {
protected:
    miopenStatus_t forward() {
        return miopenPoolingForward(handle, descriptor, &alpha, x.descriptor, x.data(), &zero,
                                    y.descriptor, y.data(), keeps_indices, indices, index_bytes);
    }

    support::PoolingDescriptor descriptor{{maximum, {2, 2}, {0, 0}, {2, 2}}};
    TestTensor x{handle, {reference::packed(miopenFloat, {1, 1, 2, 2}), {1, NAN, 3, NAN}}};
    TestTensor y{handle, reference::packed(miopenFloat, {1, 1, 1, 1})};
    GuardedBuffer workspace{handle, 1};
    float alpha = 1;
    bool keeps_indices = true;
    void* indices = workspace.data();
    std::size_t index_bytes = 1;
};

TEST_P(PoolingCall, TheFirstNanIsTheMaximum) {
    ASSERT_SUCCESS(forward());
    EXPECT_TRUE(std::isnan(y.values().values[0]));
    EXPECT_EQ(workspace.read()[0], std::byte{1});
}

TEST_P(PoolingCall, InferenceLeavesTheWorkspaceAlone) {
    keeps_indices = false;
    ASSERT_SUCCESS(forward());
    EXPECT_TRUE(workspace.is_unchanged());
}

TEST_P(PoolingCall, BackwardNeedsTheIndices) {
    EXPECT_TRUE(fails_with(miopenStatusUnknownError, "workSpace is null", [&] {
        return miopenPoolingBackward(handle, descriptor, &one, y.descriptor, nullptr, y.descriptor,
                                     y.data(), x.descriptor, nullptr, &zero, x.descriptor, x.data(),
                                     nullptr);
    }));
    EXPECT_TRUE(x.is_unchanged());
}

TEST_P(PoolingCall, AStrideRulesOutWorkingInPlace) {
    ASSERT_SUCCESS(miopenSet2dPoolingDescriptor(descriptor, maximum, 1, 1, 0, 0, 2, 2));
    EXPECT_EQ(miopenPoolingForward(handle, descriptor, &one, x.descriptor, x.data(), &zero,
                                   x.descriptor, x.data(), false, nullptr, 0),
              miopenStatusBadParm);
    EXPECT_TRUE(x.is_unchanged());
}

TEST_P(PoolingCall, BadArgumentsWriteNothing) {
    const auto call = [&] { return forward(); };
    index_bytes = 0;
    EXPECT_TRUE(fails_with(miopenStatusBadParm, "workSpaceSize is 0", call));
    indices = nullptr;
    EXPECT_TRUE(fails_with(miopenStatusUnknownError, "workSpace is null", call));
    ASSERT_SUCCESS(miopenSet2dPoolingDescriptor(descriptor, maximum, 15, 17, 0, 0, 1, 1));
    EXPECT_TRUE(fails_with(miopenStatusUnknownError, "indices of 8 bits", call));
    ASSERT_SUCCESS(miopenSet2dPoolingDescriptor(descriptor, maximum, 1, 1, 0, 0, 1, 1));
    y = {handle, reference::packed(miopenFloat, {1, 2, 1, 1})};
    EXPECT_TRUE(fails_with(miopenStatusBadParm, "images and channels of x (1x1x2x2)", call));
    alpha = 2;
    EXPECT_TRUE(fails_with(miopenStatusUnknownError, "but are 2 and 0", call));
    EXPECT_TRUE(y.is_unchanged());
    EXPECT_TRUE(workspace.is_unchanged());
}

TANDEM_SUITE(Smoke, PoolingCall);

TEST(PoolingDescriptor, ReadsBackAndResetsItsIndices) {
    const support::PoolingDescriptor descriptor;
    ASSERT_SUCCESS(miopenSetPoolingIndexType(descriptor, miopenIndexUint32));
    ASSERT_SUCCESS(miopenSet2dPoolingDescriptor(descriptor, average, 3, 2, 1, 0, 2, 4));
    miopenPoolingMode_t mode{};
    std::array<int, 6> fields{};
    ASSERT_SUCCESS(miopenGet2dPoolingDescriptor(descriptor, &mode, fields.data(), &fields[1],
                                                &fields[2], &fields[3], &fields[4], &fields[5]));
    EXPECT_EQ(mode, average);
    EXPECT_EQ(fields, (std::array{3, 2, 1, 0, 2, 4}));
    miopenIndexType_t index_type = miopenIndexUint64;
    ASSERT_SUCCESS(miopenGetPoolingIndexType(descriptor, &index_type));
    EXPECT_EQ(index_type, miopenIndexUint8);
    miopenPaddingMode_t padding = miopenPaddingSame;
    ASSERT_SUCCESS(miopenGetPoolingPaddingMode(descriptor, &padding));
    EXPECT_EQ(padding, miopenPaddingDefault);

    const support::PoolingDescriptor volume({maximum, {2, 3, 4}, {0, 1, 2}, {5, 6, 7}});
    int rank = 0;
    ASSERT_SUCCESS(miopenGetNdPoolingDescriptor(volume, 2, &mode, &rank, fields.data(), &fields[2],
                                                &fields[4]));
    EXPECT_EQ(rank, 3);
    EXPECT_EQ(fields, (std::array{2, 3, 0, 1, 5, 6}));
    miopenPoolingWorkspaceIndexMode_t index_mode{};
    ASSERT_SUCCESS(miopenGetPoolingWorkSpaceIndexMode(volume, &index_mode));
    EXPECT_EQ(index_mode, in_image);
}

TEST(PoolingDescriptor, GivesSizes) {
    const support::PoolingDescriptor descriptor({maximum, {3, 9}, {1, 0}, {2, 1}});
    const support::TensorDescriptor tensor(reference::packed(miopenFloat, {2, 3, 8, 5}));
    std::array<int, 4> y{};
    ASSERT_SUCCESS(
        miopenGetPoolingForwardOutputDim(descriptor, tensor, y.data(), &y[1], &y[2], &y[3]));
    EXPECT_EQ(y, (std::array{2, 3, 4, 1}));
    y = {};
    ASSERT_SUCCESS(miopenGetPoolingNdForwardOutputDim(descriptor, tensor, 4, y.data()));
    EXPECT_EQ(y, (std::array{2, 3, 4, 1}));
    std::size_t bytes = 0;
    ASSERT_SUCCESS(miopenPoolingGetWorkSpaceSize(tensor, &bytes));
    EXPECT_EQ(bytes, 240U);
}

TEST(PoolingDescriptor, RefusesNonsense) {
    const support::PoolingDescriptor descriptor;
    EXPECT_TRUE(fails_with(miopenStatusBadParm, "the strides 0x1", [&] {
        return miopenSet2dPoolingDescriptor(descriptor, maximum, 2, 2, 0, 0, 0, 1);
    }));
    EXPECT_TRUE(fails_with(miopenStatusBadParm, "2 or 3 spatial axes", [&] {
        return miopenSetNdPoolingDescriptor(descriptor, maximum, 4, nullptr, nullptr, nullptr);
    }));
    EXPECT_TRUE(fails_with(miopenStatusBadParm, "has not been set", [&] {
        return miopenGetNdPoolingDescriptor(descriptor, 0, nullptr, nullptr, nullptr, nullptr,
                                            nullptr);
    }));
}

}  // namespace
}  // namespace tandem::test

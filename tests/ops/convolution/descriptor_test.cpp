// Convolution descriptors, and the output lengths that they imply.
#include "tests/harness/on_device.hpp"

namespace tandem::test {
namespace {

using Ints = std::vector<int>;
using reference::Lengths;
using support::check;
using support::ConvolutionDescriptor;

const reference::Convolution plain{{0, 0}, {1, 1}, {1, 1}};
const reference::Convolution three_axes{{1, 2, 3}, {4, 5, 6}, {7, 8, 9}};

/// The mode, then pads, strides and dilations.
miopenStatus_t get_2d(miopenConvolutionDescriptor_t descriptor, Ints& read) {
    miopenConvolutionMode_t mode{};
    read.resize(7);
    const miopenStatus_t status = miopenGetConvolutionDescriptor(
        descriptor, &mode, &read[1], &read[2], &read[3], &read[4], &read[5], &read[6]);
    read[0] = mode;
    return status;
}

Ints attributes_of(miopenConvolutionDescriptor_t descriptor) {
    Ints values;
    for (const miopenConvolutionAttrib_t attribute :
         {MIOPEN_CONVOLUTION_ATTRIB_FP16_ALT_IMPL, MIOPEN_CONVOLUTION_ATTRIB_DETERMINISTIC,
          MIOPEN_CONVOLUTION_ATTRIB_FP8_ROUNDING_MODE, MIOPEN_CONVOLUTION_ATTRIB_MATH_TYPE}) {
        check(miopenGetConvolutionAttribute(descriptor, attribute, &values.emplace_back()));
    }
    return values;
}

Ints output_lengths(const reference::Convolution& geometry, const reference::Description& x,
                    const reference::Description& w) {
    Ints lengths(5);
    int rank = 0;
    check(miopenGetConvolutionNdForwardOutputDim(
        ConvolutionDescriptor(geometry), support::TensorDescriptor(x), support::TensorDescriptor(w),
        &rank, lengths.data()));
    lengths.resize(rank);
    return lengths;
}

reference::Description floats(const Lengths& lengths) {
    return reference::packed(miopenFloat, lengths);
}

TEST(ConvolutionDescriptor, StartsPlainAndIsResetByInit) {
    const ConvolutionDescriptor descriptor;
    Ints read;
    ASSERT_SUCCESS(get_2d(descriptor, read));
    EXPECT_EQ(read, (Ints{miopenConvolution, 0, 0, 1, 1, 1, 1}));
    EXPECT_EQ(attributes_of(descriptor), (Ints{-1, 0, 1, 1}));

    ASSERT_SUCCESS(miopenSetConvolutionGroupCount(descriptor, 3));
    for (int attribute = 0; attribute < 4; ++attribute) {
        ASSERT_SUCCESS(miopenSetConvolutionAttribute(
            descriptor, static_cast<miopenConvolutionAttrib_t>(attribute), attribute < 2 ? 1 : 0));
    }
    EXPECT_EQ(attributes_of(descriptor), (Ints{1, 1, 0, 0}));

    ASSERT_SUCCESS(miopenInitConvolutionDescriptor(descriptor, miopenDepthwise, 1, 2, 3, 4, 5, 6));
    ASSERT_SUCCESS(get_2d(descriptor, read));
    EXPECT_EQ(read, (Ints{miopenConvolution, 1, 2, 3, 4, 5, 6}));
    EXPECT_EQ(attributes_of(descriptor), (Ints{-1, 0, 1, 1}));
    int groups = 0;
    ASSERT_SUCCESS(miopenGetConvolutionGroupCount(descriptor, &groups));
    EXPECT_EQ(groups, 1);
}

TEST(ConvolutionDescriptor, ThreeAxesNeedTheNdFunctions) {
    const ConvolutionDescriptor descriptor(three_axes);
    Ints read(9);
    int axes = 0;
    ASSERT_SUCCESS(miopenGetConvolutionNdDescriptor(descriptor, 3, &axes, read.data(), &read[3],
                                                    &read[6], nullptr));
    EXPECT_EQ(axes, 3);
    EXPECT_EQ(read, (Ints{1, 2, 3, 4, 5, 6, 7, 8, 9}));
    EXPECT_TRUE(
        fails_with(miopenStatusUnknownError, "Nd form", [&] { return get_2d(descriptor, read); }));
    EXPECT_TRUE(fails_with(miopenStatusUnknownError, "Nd form",
                           [&] { return miopenSetTransposeConvOutputPadding(descriptor, 0, 0); }));
}

TEST(ConvolutionDescriptor, ARefusedSettingLeavesTheOldOne) {
    const ConvolutionDescriptor descriptor;
    const auto refuses = [&](std::string_view cause, auto setter, auto... values) {
        return fails_with(miopenStatusBadParm, cause,
                          [&] { return setter(descriptor, values...); });
    };
    const auto init = miopenInitConvolutionDescriptor;
    EXPECT_TRUE(refuses("pads -1x0", init, miopenConvolution, -1, 0, 1, 1, 1, 1));
    EXPECT_TRUE(refuses("strides 1x0", init, miopenConvolution, 0, 0, 1, 0, 1, 1));
    EXPECT_TRUE(refuses("dilations 0x1", init, miopenConvolution, 0, 0, 1, 1, 0, 1));
    const Ints ones(4, 1);
    EXPECT_TRUE(refuses("not 4", miopenInitConvolutionNdDescriptor, 4, ones.data(), ones.data(),
                        ones.data(), miopenConvolution));
    EXPECT_TRUE(refuses("strideA is null", miopenInitConvolutionNdDescriptor, 2, ones.data(),
                        nullptr, ones.data(), miopenConvolution));
    EXPECT_TRUE(refuses("groupCount is 0", miopenSetConvolutionGroupCount, 0));
    EXPECT_TRUE(refuses("output pads", miopenSetTransposeConvOutputPadding, -1, 0));
    EXPECT_TRUE(refuses("3 pads", miopenSetTransposeConvNdOutputPadding, 3, ones.data()));
    EXPECT_TRUE(refuses("not 2", miopenSetConvolutionAttribute,
                        MIOPEN_CONVOLUTION_ATTRIB_DETERMINISTIC, 2));
    EXPECT_TRUE(refuses("not a find mode", miopenSetConvolutionFindMode,
                        static_cast<miopenConvolutionFindMode_t>(4)));
    Ints read;
    ASSERT_SUCCESS(get_2d(descriptor, read));
    EXPECT_EQ(read, (Ints{miopenConvolution, 0, 0, 1, 1, 1, 1}));
}

TEST(ConvolutionDescriptor, GivesOutputLengths) {
    EXPECT_EQ(
        output_lengths({{3, 0}, {2, 3}, {1, 2}}, floats({2, 3, 224, 20}), floats({8, 3, 7, 3})),
        (Ints{2, 8, 112, 6}));
    EXPECT_EQ(output_lengths(three_axes, floats({1, 2, 30, 30, 30}), floats({4, 2, 3, 3, 3})),
              (Ints{1, 4, 5, 4, 3}));
    EXPECT_EQ(output_lengths({{1, 1}, {2, 2}, {2, 2}, 2, true, {1, 1}}, floats({1, 4, 3, 3}),
                             floats({4, 3, 3, 3})),
              (Ints{1, 6, 8, 8}));
    EXPECT_EQ(output_lengths(plain, floats({1, 2, 2, 2}), floats({3, 2, 7, 7})),
              (Ints{1, 3, 1, 1}));
    EXPECT_EQ(output_lengths(plain, reference::packed(miopenHalf, {1, 8, 4, 4}, miopenTensorNCHWc4),
                             reference::packed(miopenHalf, {16, 8, 1, 1}, miopenTensorNCHWc4)),
              (Ints{1, 4, 4, 4}));
}

TEST(ConvolutionDescriptor, RefusesTensorsThatDisagree) {
    const auto refuses = [](std::string_view cause, const reference::Convolution& geometry,
                            const reference::Description& w) {
        return fails_with(miopenStatusBadParm, cause, [&] {
            Ints read(4);
            return miopenGetConvolutionForwardOutputDim(
                ConvolutionDescriptor(geometry), support::TensorDescriptor(floats({1, 4, 5, 5})),
                support::TensorDescriptor(w), read.data(), &read[1], &read[2], &read[3]);
        });
    };
    EXPECT_TRUE(refuses("has 4 channels", plain, floats({2, 3, 1, 1})));
    EXPECT_TRUE(refuses("must have 4 axes", plain, floats({2, 4, 1})));
    EXPECT_TRUE(refuses("w is fp16", plain, reference::packed(miopenHalf, {2, 4, 1, 1})));
    EXPECT_TRUE(refuses("2 groups", {{0, 0}, {1, 1}, {1, 1}, 2}, floats({3, 2, 1, 1})));
    EXPECT_TRUE(refuses("less than the stride", {{0, 0}, {2, 2}, {1, 1}, 1, true, {2, 0}},
                        floats({4, 2, 1, 1})));
}

}  // namespace
}  // namespace tandem::test

// Tensor descriptors, as a caller sets them and reads them back.
#include "tests/harness/on_device.hpp"

namespace tandem::test {
namespace {

using Ints = std::vector<int>;
using support::check;
using support::TensorDescriptor;

struct ReadBack {
    Ints lengths;
    Ints strides;
};

ReadBack read_back(miopenTensorDescriptor_t descriptor) {
    int rank = 0;
    check(miopenGetTensorDescriptorSize(descriptor, &rank));
    ReadBack read{Ints(rank), Ints(rank)};
    check(miopenGetTensorDescriptor(descriptor, nullptr, read.lengths.data(), read.strides.data()));
    return read;
}

template <class Value>
Value ask(miopenStatus_t (*getter)(miopenTensorDescriptor_t, Value*),
          miopenTensorDescriptor_t descriptor) {
    Value value{};
    check(getter(descriptor, &value));
    return value;
}

miopenStatus_t set(miopenTensorDescriptor_t descriptor, const Ints& lengths, const Ints& strides) {
    return miopenSetTensorDescriptor(descriptor, miopenHalf, static_cast<int>(lengths.size()),
                                     lengths.data(), strides.empty() ? nullptr : strides.data());
}

miopenStatus_t set(miopenTensorDescriptor_t descriptor, const Ints& lengths,
                   miopenTensorLayout_t layout) {
    return miopenSetNdTensorDescriptorWithLayout(descriptor, miopenHalf, layout, lengths.data(),
                                                 static_cast<int>(lengths.size()));
}

TEST(TensorDescriptor, EveryLayoutReadsBack) {
    struct Row {
        miopenTensorLayout_t layout;
        std::size_t vector_length;
        ReadBack expected;
    };
    for (const auto& [layout, vector_length, expected] : std::vector<Row>{
             {miopenTensorNCHW, 1, {{2, 16, 3, 5}, {240, 15, 5, 1}}},
             {miopenTensorNHWC, 1, {{2, 16, 3, 5}, {240, 1, 80, 16}}},
             {miopenTensorCHWN, 1, {{2, 16, 3, 5}, {1, 30, 10, 2}}},
             {miopenTensorNCHWc4, 4, {{2, 4, 3, 5}, {240, 60, 20, 4}}},
             {miopenTensorNCHWc8, 8, {{2, 2, 3, 5}, {240, 120, 40, 8}}},
             {miopenTensorCHWNc4, 4, {{4, 3, 5, 2}, {120, 40, 8, 4}}},
             {miopenTensorCHWNc8, 8, {{2, 3, 5, 2}, {240, 80, 16, 8}}},
             {miopenTensorNCDHW, 1, {{2, 16, 7, 3, 5}, {1680, 105, 15, 5, 1}}},
             {miopenTensorNDHWC, 1, {{2, 16, 7, 3, 5}, {1680, 1, 240, 80, 16}}},
         }) {
        SCOPED_TRACE(layout);
        const bool has_depth = expected.lengths.size() == 5;
        const std::size_t count = has_depth ? 3360 : 480;
        const TensorDescriptor descriptor;
        ASSERT_SUCCESS(set(descriptor, has_depth ? expected.lengths : Ints{2, 16, 3, 5}, layout));
        EXPECT_EQ(read_back(descriptor).lengths, expected.lengths);
        EXPECT_EQ(read_back(descriptor).strides, expected.strides);
        EXPECT_EQ(ask(miopenGetTensorLayout, descriptor), layout);
        EXPECT_EQ(ask(miopenGetTensorVectorLength, descriptor), vector_length);
        EXPECT_EQ(ask(miopenGetTensorElementSpace, descriptor), count);
        EXPECT_EQ(ask(miopenGetTensorNumBytes, descriptor), 2 * count);
        EXPECT_TRUE(ask(miopenIsTensorPacked, descriptor));
    }
}

TEST(TensorDescriptor, StridesDecideSpaceAndLayout) {
    struct Row {
        ReadBack given;
        std::size_t space;
        bool packed;
        miopenTensorLayout_t layout;
    };
    for (const auto& [given, space, packed, layout] : std::vector<Row>{
             {{{2, 3, 4, 5}, {60, 1, 15, 3}}, 120, true, miopenTensorNHWC},
             {{{2, 3, 4, 5}, {100, 30, 6, 1}}, 183, false, miopenTensorNCHW},
             {{{2, 3, 1, 1}, {3, 1, 3, 3}}, 6, true, miopenTensorNHWC},
             {{{2, 3, 1, 1}, {3, 1, 1, 1}}, 6, true, miopenTensorNCHW},
             // Its own letters, NCWH, name no layout; it fits one only loosely.
             {{{2, 1, 3, 1}, {3, 2, 1, 2}}, 6, true, miopenTensorNCHW},
         }) {
        const TensorDescriptor descriptor;
        ASSERT_SUCCESS(set(descriptor, given.lengths, given.strides));
        EXPECT_EQ(read_back(descriptor).strides, given.strides);
        EXPECT_EQ(ask(miopenGetTensorElementSpace, descriptor), space);
        EXPECT_EQ(ask(miopenIsTensorPacked, descriptor), packed);
        EXPECT_EQ(ask(miopenGetTensorLayout, descriptor), layout);
    }
}

TEST(TensorDescriptor, ADensePermutationIsPackedButMayHaveNoLayout) {
    const TensorDescriptor descriptor;
    ASSERT_SUCCESS(set(descriptor, {2, 3, 4, 5}, {60, 1, 3, 12}));
    EXPECT_TRUE(ask(miopenIsTensorPacked, descriptor));
    miopenTensorLayout_t layout{};
    EXPECT_TRUE(fails_with(miopenStatusInternalError, "fit no layout",
                           [&] { return miopenGetTensorLayout(descriptor, &layout); }));
}

TEST(TensorDescriptor, WithoutStridesItIsRowMajor) {
    const TensorDescriptor descriptor;
    ASSERT_SUCCESS(set(descriptor, {2, 3, 4}, Ints{}));
    EXPECT_EQ(read_back(descriptor).strides, (Ints{12, 4, 1}));
    ASSERT_SUCCESS(set(descriptor, {1, 1, 1, 1, 1}, Ints{}));
    EXPECT_EQ(ask(miopenGetTensorLayout, descriptor), miopenTensorNCDHW);
}

TEST(TensorDescriptor, FourAxesReadBackOneByOne) {
    const TensorDescriptor descriptor;
    ASSERT_SUCCESS(miopenSet4dTensorDescriptorEx(descriptor, miopenInt8, 2, 3, 4, 5, 99, 1, 20, 4));
    miopenDataType_t type{};
    Ints read(8);
    const auto get = [&](int* last) {
        return miopenGet4dTensorDescriptor(descriptor, &type, read.data(), &read[1], &read[2],
                                           &read[3], &read[4], &read[5], &read[6], last);
    };
    EXPECT_TRUE(fails_with(miopenStatusBadParm, "is null", [&] { return get(nullptr); }));
    EXPECT_EQ(read, Ints(8));
    ASSERT_SUCCESS(get(&read[7]));
    EXPECT_EQ(type, miopenInt8);
    EXPECT_EQ(read, (Ints{2, 3, 4, 5, 99, 1, 20, 4}));
}

TEST(TensorDescriptor, SizesPassThirtyTwoBits) {
    const TensorDescriptor descriptor;
    ASSERT_SUCCESS(miopenSet4dTensorDescriptor(descriptor, miopenFloat, 5, 24, 4903, 5078));
    EXPECT_EQ(ask(miopenGetTensorNumBytes, descriptor), 11'950'768'320U);

    const std::array<std::size_t, 2> lengths{3, std::size_t{1} << 33};
    ASSERT_SUCCESS(miopenSetTensorDescriptorV2(descriptor, miopenHalf, 2, lengths.data(), nullptr));
    std::array<std::size_t, 2> strides{};
    ASSERT_SUCCESS(miopenGetTensorDescriptorV2(descriptor, nullptr, nullptr, strides.data()));
    EXPECT_EQ(strides, (std::array<std::size_t, 2>{lengths[1], 1}));

    Ints narrow(2);
    EXPECT_TRUE(fails_with(miopenStatusBadParm, "does not fit in an int", [&] {
        return miopenGetTensorDescriptor(descriptor, nullptr, narrow.data(), nullptr);
    }));
    EXPECT_EQ(narrow, Ints(2));
}

TEST(TensorDescriptor, ARefusedSettingLeavesTheOldOne) {
    const TensorDescriptor target;
    ASSERT_SUCCESS(set(target, {2, 3}, Ints{}));
    const auto refuses = [&](std::string_view cause, const Ints& lengths, const auto& arrangement) {
        return fails_with(miopenStatusBadParm, cause,
                          [&] { return set(target, lengths, arrangement); });
    };
    EXPECT_TRUE(refuses("lengths 2x0 must", {2, 0}, Ints{}));
    EXPECT_TRUE(refuses("strides 0x1 must", {2, 3}, Ints{0, 1}));
    EXPECT_TRUE(refuses("more than 8 axes", Ints(9, 1), Ints{}));
    EXPECT_TRUE(refuses("too large", Ints(3, 1 << 30), Ints{}));
    EXPECT_TRUE(refuses("does not suit 4 axes", {1, 4, 2, 2}, miopenTensorNDHWC));
    EXPECT_TRUE(refuses("vectors of 8", {1, 4, 2, 2}, miopenTensorNCHWc8));
    EXPECT_TRUE(
        refuses("not a tensor layout", {1, 4, 2, 2}, static_cast<miopenTensorLayout_t>(15)));
    EXPECT_TRUE(fails_with(miopenStatusBadParm, "type", [&] {
        return miopenSet4dTensorDescriptor(target, static_cast<miopenDataType_t>(4), 1, 1, 1, 1);
    }));
    EXPECT_TRUE(fails_with(miopenStatusInvalidValue, "lengths is null", [&] {
        return miopenSetTensorDescriptor(target, miopenFloat, 2, nullptr, nullptr);
    }));
    EXPECT_TRUE(fails_with(miopenStatusInvalidValue, "0 axes", [&] {
        return miopenSetTensorDescriptor(target, miopenFloat, 0, Ints{1}.data(), nullptr);
    }));
    EXPECT_EQ(read_back(target).lengths, (Ints{2, 3}));
}

TEST(TensorDescriptor, NullAndUnsetOnesAreNamed) {
    const TensorDescriptor unset;
    std::size_t bytes = 0;
    EXPECT_TRUE(fails_with(miopenStatusBadParm, "tensorDesc has not been set",
                           [&] { return miopenGetTensorNumBytes(unset, &bytes); }));
    EXPECT_TRUE(fails_with(miopenStatusBadParm, "tensorDesc is null",
                           [&] { return miopenGetTensorNumBytes(nullptr, &bytes); }));
    EXPECT_TRUE(fails_with(miopenStatusBadParm, "tensorDesc is null",
                           [] { return miopenCreateTensorDescriptor(nullptr); }));
    EXPECT_EQ(miopenDestroyTensorDescriptor(nullptr), miopenStatusSuccess);
}

}  // namespace
}  // namespace tandem::test

// The operators of tandem/tensor_functions.h.
#include "reference/tensor_functions.hpp"

#include <numeric>
#include <tandem/operators.hpp>

#include "reference/axis.hpp"
#include "tests/ops/misc/small_operator.hpp"

namespace tandem::test {
namespace {

using reference::with_length;

constexpr std::array all_types{miopenHalf, miopenBFloat16, miopenFloat, miopenDouble,
                               miopenInt8, miopenInt32,    miopenInt64};

/// The programs of these tests are mostly tuned for each function, so the Smoke suite has only the
/// general ones.
class TensorFunctions : public OnShapes {};

TEST_P(TensorFunctions, Unary) {
    const TestTensor& y = on_device(output_like(lengths));
    for_each_input(lengths, [&](const HostTensor& values) {
        const TestTensor& x = on_device(values);
        for (int number = 0; number <= tandemUnaryErf; ++number) {
            SCOPED_TRACE(number);
            const auto operation = static_cast<tandemUnaryOp_t>(number);
            check({{&y, unary(operation, values, y.description)}},
                  [&] { return tandemUnary(handle, operation, TENSOR(x), TENSOR(y)); });
        }
    });
}

// Whole numbers make some operands equal, and some powers of negative numbers real.
TEST_P(TensorFunctions, BinaryWithBothSidesBroadcast) {
    const Lengths second =
        with_length(Lengths(lengths.begin() + 1, lengths.end()), lengths.size() - 2, 1);
    const TestTensor& b = on_device(random_integers(input_like(second), 1, -3, 3));
    const TestTensor& numbers = on_device(output_like(lengths));
    const TestTensor& truths = on_device(arranged(miopenInt8, lengths, given().output));
    const auto check_each = [&](const HostTensor& values) {
        const TestTensor& a = on_device(values);
        for (int number = 0; number <= tandemBinaryLessOrEqual; ++number) {
            SCOPED_TRACE(number);
            const auto operation = static_cast<tandemBinaryOp_t>(number);
            const TestTensor& c = operation >= tandemBinaryEqual ? truths : numbers;
            check({{&c, binary(operation, values, b.values(), c.description)}},
                  [&] { return tandemBinary(handle, operation, TENSOR(a), TENSOR(b), TENSOR(c)); });
        }
    };
    for_each_input(with_length(lengths, 1, 1), check_each);
    check_each(random_integers(input_like(lengths), 2, -3, 3));
}

TEST_P(TensorFunctions, Where) {
    const TestTensor& condition =
        on_device(random_integers(packed(miopenInt8, {lengths.back()}), 1, -1, 1));
    const TestTensor& b = on_device(random({1}));
    const TestTensor& c = on_device(output_like(lengths));
    for_each_input(lengths, [&](const HostTensor& values) {
        const TestTensor& a = on_device(values);
        check({{&c, where(condition.values(), values, b.values(), c.description)}}, [&] {
            return tandemWhere(handle, TENSOR(condition), TENSOR(a), TENSOR(b), TENSOR(c));
        });
    });
}

TEST_P(TensorFunctions, CastToEachTypeAndBack) {
    const TestTensor& x = on_device(random(lengths, -120, 120));
    const TestTensor& back = on_device(output_like(lengths));
    for (const miopenDataType_t other : usable(handle, all_types)) {
        SCOPED_TRACE(other);
        const TestTensor& y = on_device(arranged(other, lengths, given().output));
        check({{&y, cast(x.values(), y.description)}},
              [&] { return tandemCast(handle, TENSOR(x), TENSOR(y)); });
        check({{&back, cast(y.values(), back.description)}},
              [&] { return tandemCast(handle, TENSOR(y), TENSOR(back)); });
    }
}

// Some indices lie beyond the axis, at either end.
TEST_P(TensorFunctions, Gather) {
    const TestTensor& x = on_device(random(lengths));
    for (const std::size_t along : {std::size_t{0}, lengths.size() - 1}) {
        const int reach = static_cast<int>(lengths[along]) + 1;
        const Lengths picks = lengths.size() < 8 ? Lengths{2, reach} : Lengths{reach};
        const TestTensor& indices = on_device(
            random_integers(arranged(along == 0 ? miopenInt64 : miopenInt32, picks, given().input),
                            1, -reach, reach));
        const Expected expected = gather(x.values(), indices.values(), along);
        const TestTensor& y = on_device(output_like(expected.tensor.lengths()));
        check({{&y, expected}}, [&] {
            return tandemGather(handle, along == 0 ? 0 : -1, TENSOR(x), TENSOR(indices), TENSOR(y));
        });
    }
}

// The first axis is cropped, and the second grows by more than its own length.
TEST_P(TensorFunctions, Pad) {
    const TestTensor& x = on_device(random(lengths));
    reference::Padding padding{.before = Lengths(lengths.size()), .value = -2.5};
    Lengths padded = lengths;
    padding.before[0] = -1;
    padding.before[1] = lengths[1] + 1;
    padded[1] = 3 * lengths[1];
    padding.before.back() = 3;
    padded.back() += 8;
    const TestTensor& y = on_device(output_like(padded));
    for (const auto mode : {tandemPadConstant, tandemPadEdge, tandemPadReflect, tandemPadWrap}) {
        SCOPED_TRACE(mode);
        padding.mode = mode;
        check({{&y, pad(padding, x.values(), padded)}}, [&] {
            return tandemPad(handle, mode, padding.before.data(),
                             client::detail::Scalar(padding.value, type), TENSOR(x), TENSOR(y));
        });
    }
}

TANDEM_CASES(Smoke, TensorFunctions, std::vector({smoke_shapes()[0], smoke_shapes()[1]}));
TANDEM_CASES(Full, TensorFunctions, full_shapes());

class Resizes : public OnShapes {
protected:
    void check_resize(const reference::Resizing& resizing, const HostTensor& values,
                      const Lengths& to) {
        const TestTensor& x = on_device(values);
        const TestTensor& y = on_device(output_like(to));
        const float* scales = resizing.scales.empty() ? nullptr : resizing.scales.data();
        check({{&y, resize(resizing, values, to)}}, [&] {
            return tandemResize(handle, resizing.mode, resizing.coordinates, scales, TENSOR(x),
                                TENSOR(y));
        });
    }

    /// The first axis grows by half, and the last to twice its length.
    Lengths enlarged = with_length(with_length(lengths, 0, lengths[0] * 3 / 2), lengths.size() - 1,
                                   2 * lengths.back());
};

TEST_P(Resizes, Linear) {
    for_each_input(lengths, [&](const HostTensor& values) { check_resize({}, values, enlarged); });
}

TEST_P(Resizes, InEachModeAndWithEachKindOfCoordinates) {
    const HostTensor values = random(lengths);
    // A large tensor would build a program for each set of resized axes.
    const bool is_large = values.values.size() > 4096;
    for (int kind = 0; kind <= tandemResizeAsymmetric; ++kind) {
        for (int mode = 0; mode <= tandemResizeCeil; ++mode) {
            SCOPED_TRACE(testing::Message() << "mode " << mode << ", coordinates " << kind);
            reference::Resizing resizing{static_cast<tandemResizeMode_t>(mode),
                                         static_cast<tandemResizeCoordinates_t>(kind)};
            check_resize(resizing, values, enlarged);
            if (is_large) continue;
            check_resize(resizing, values,
                         with_length(with_length(lengths, 0, 1), axis, lengths[axis] / 2));
            resizing.scales.assign(lengths.size(), 1);
            resizing.scales[1] = 1.75;
            check_resize(resizing, values, with_length(lengths, 1, lengths[1] * 7 / 4));
        }
    }
}

TANDEM_CASES(Smoke, Resizes, smoke_shapes());
TANDEM_CASES(Full, Resizes, full_shapes());

class ResizeScales : public WithTensors<DeviceTest> {};

// The exact positions of such a scale pass 2^31, and so need a program of their own.
TEST_P(ResizeScales, NeedNotBeShortFractions) {
    const HostTensor values = random_reals(packed(miopenFloat, {2, 1000}), 1);
    const TestTensor& x = on_device(values);
    const TestTensor& y = on_device(packed(miopenFloat, {2, 1100}));
    for (const auto mode : {tandemResizeLinear, tandemResizeNearestTiesDown}) {
        const reference::Resizing resizing{mode, tandemResizeHalfPixel, {1, 1.1003F}};
        check({{&y, resize(resizing, values, y.description.lengths)}}, [&] {
            return tandemResize(handle, mode, resizing.coordinates, resizing.scales.data(),
                                TENSOR(x), TENSOR(y));
        });
    }
}

TANDEM_SUITE(Full, ResizeScales);

class TensorFunctionCalls : public WithTensors<DeviceTest> {
protected:
    /// The host's doubles cannot hold every int64, so these values pass as they are.
    template <class To, class From>
    std::vector<To> converted(miopenDataType_t from, miopenDataType_t to,
                              const std::vector<From>& values) {
        const client::Tensor x(handle, from, {static_cast<int>(values.size())});
        const client::Tensor y(handle, to, x.lengths());
        x.write(values);
        client::cast(x, y);
        return y.read<To>();
    }
};

TEST_P(TensorFunctionCalls, AScaleStandsForTheFractionThatItWasRoundedFrom) {
    const auto picked = [&](float scale, int from, int to) {
        const client::Tensor x(handle, miopenInt32, {from});
        const client::Tensor y(handle, miopenInt32, {to});
        std::vector<int> positions(from);
        std::iota(positions.begin(), positions.end(), 0);
        x.write(positions);
        client::resize(x, y, tandemResizeFloor, tandemResizeAsymmetric, {scale});
        return y.read<int>();
    };
    EXPECT_EQ(picked(0.1F, 45, 4), (std::vector{0, 10, 20, 30}));
    EXPECT_EQ(picked(1.0F / 3, 9, 3), (std::vector{0, 3, 6}));
    EXPECT_EQ(picked(0.6F, 10, 6), (std::vector{0, 1, 3, 5, 6, 8}));
}

TEST_P(TensorFunctionCalls, CastsSaturateWrapAndRoundOnce) {
    using std::int64_t;
    using std::uint16_t;
    using std::vector;
    const vector<float> extremes{NAN, -INFINITY, 1e30F, -1.75, 127.5};
    EXPECT_EQ(converted<std::int8_t>(miopenFloat, miopenInt8, extremes),
              (vector<std::int8_t>{0, -128, 127, -1, 127}));
    EXPECT_EQ(converted<int64_t>(miopenFloat, miopenInt64, extremes),
              (vector<int64_t>{0, INT64_MIN, INT64_MAX, -1, 127}));
    EXPECT_EQ(converted<int>(miopenInt64, miopenInt32, vector<int64_t>{INT64_MAX, (1LL << 32) + 5}),
              (vector{-1, 5}));
    EXPECT_EQ(converted<uint16_t>(miopenFloat, miopenHalf, vector{65519.0F, 65520.0F}),
              (vector<uint16_t>{0x7bff, 0x7c00}));

    // Each is just off a tie, on which a first rounding to fp32 would put it.
    const int64_t above = (1LL << 62) + (1LL << 54) + 1;
    const int64_t below = (1LL << 62) + (3LL << 54) - 1;
    EXPECT_EQ(converted<uint16_t>(miopenInt64, miopenBFloat16, vector{above, -below, INT64_MIN}),
              (vector<uint16_t>{0x5e81, 0xde81, 0xdf00}));
    if (!computes_in(handle, miopenDouble)) return;
    EXPECT_EQ(converted<uint16_t>(miopenDouble, miopenHalf, vector{1 + 0x1p-11 + 0x1p-40, 1e300}),
              (vector<uint16_t>{0x3c01, 0x7c00}));
}

TEST_P(TensorFunctionCalls, TheCppLayerHasEach) {
    using Floats = std::vector<float>;
    const client::Tensor x(handle, miopenFloat, {3});
    const client::Tensor y(handle, miopenFloat, {6});
    const client::Tensor truths(handle, miopenInt8, {3});
    const client::Tensor indices(handle, miopenInt32, {6});
    x.write(Floats{-1, 2, -3});
    client::resize(x, y, tandemResizeFloor, tandemResizeAsymmetric, {2});
    EXPECT_EQ(y.read<float>(), (Floats{-1, -1, 2, 2, -3, -3}));
    client::pad(x, y, {2}, tandemPadConstant, 1);
    EXPECT_EQ(y.read<float>(), (Floats{1, 1, -1, 2, -3, 1}));
    client::cast(y, indices);
    client::gather(x, indices, y);
    EXPECT_EQ(y.read<float>(), (Floats{2, 2, -3, -3, -1, 2}));
    client::binary(tandemBinaryLess, x, y.select(0, 0), truths);
    client::unary(tandemUnaryNeg, x, x);
    client::where(truths, x, y.select(0, 4), x);
    EXPECT_EQ(x.read<float>(), (Floats{1, -1, 3}));
}

TEST_P(TensorFunctionCalls, ASingleIndexMayDropItsAxis) {
    const TestTensor& x = on_device(HostTensor{packed(miopenInt8, {2, 3}), {1, 2, 3, 4, 5, 6}});
    const TestTensor& index = holding({-2}, miopenInt64);
    const TestTensor& y = ones({2}, miopenInt8);
    ASSERT_SUCCESS(tandemGather(handle, 1, TENSOR(x), TENSOR(index), TENSOR(y)));
    EXPECT_EQ(y.values().values, (std::vector{2.0, 5.0}));
}

TEST_P(TensorFunctionCalls, PaddingCropsFirstAndMayLeaveNothing) {
    const TestTensor& x = holding({1, 2, 3, 4}, miopenInt64);
    const TestTensor& y = ones({4}, miopenInt64);
    const auto padded = [&](tandemPadMode_t mode, std::int64_t before) {
        const std::int64_t value = -(1LL << 40);
        EXPECT_EQ(tandemPad(handle, mode, &before, &value, TENSOR(x), TENSOR(y)),
                  miopenStatusSuccess);
        return y.values().values;
    };
    EXPECT_EQ(padded(tandemPadWrap, -2), (std::vector<double>{3, 4, 3, 4}));
    EXPECT_EQ(padded(tandemPadReflect, 2), (std::vector<double>{1, 2, 1, 2}));
    EXPECT_EQ(padded(tandemPadConstant, INT64_MIN), std::vector(4, -0x1p40));
    EXPECT_EQ(padded(tandemPadConstant, INT64_MAX), std::vector(4, -0x1p40));
}

TEST_P(TensorFunctionCalls, RefuseBadArguments) {
    const TestTensor& x = ones({2, 3});
    const TestTensor& y = ones({2, 3});
    const TestTensor& other = ones({2, 4});
    const TestTensor& integers = ones({2, 3}, miopenInt32);
    const TestTensor& index = ones({2}, miopenInt32);
    constexpr auto absent = miopenStatusNotImplemented;
    refuses("do not broadcast", [&] { return tandemCast(handle, TENSOR(x), TENSOR(other)); });
    refuses("do not broadcast", [&] { return tandemCast(handle, TENSOR(x), TENSOR(index)); });
    const TestTensor& bytes = ones({2, 3}, miopenFloat8_fnuz);
    refuses(
        "no cast to or from fp8", [&] { return tandemCast(handle, TENSOR(x), TENSOR(bytes)); },
        absent);
    refuses("operation is 13", [&] {
        return tandemUnary(handle, static_cast<tandemUnaryOp_t>(13), TENSOR(x), TENSOR(y));
    });
    refuses(
        "x must be fp16",
        [&] { return tandemUnary(handle, tandemUnaryAbs, TENSOR(integers), TENSOR(y)); }, absent);
    refuses("a comparison gives int8", [&] {
        return tandemBinary(handle, tandemBinaryLess, TENSOR(x), TENSOR(x), TENSOR(y));
    });
    refuses("condition is int32",
            [&] { return tandemWhere(handle, TENSOR(integers), TENSOR(x), TENSOR(x), TENSOR(y)); });
    refuses("no axis 2",
            [&] { return tandemGather(handle, 2, TENSOR(x), TENSOR(index), TENSOR(y)); });
    refuses("the gather gives 2x2",
            [&] { return tandemGather(handle, 1, TENSOR(x), TENSOR(index), TENSOR(y)); });
    refuses("not int32 or int64",
            [&] { return tandemGather(handle, 0, TENSOR(x), TENSOR(x), TENSOR(y)); });
    refuses("cannot work in place",
            [&] { return tandemGather(handle, 0, TENSOR(x), TENSOR(index), TENSOR(x)); });

    const std::array<std::int64_t, 2> before{0, -3};
    const auto pad = [&](const std::int64_t* pads, const TestTensor& output) {
        return [&, pads] {
            return tandemPad(handle, tandemPadEdge, pads, nullptr, TENSOR(x), TENSOR(output));
        };
    };
    refuses("before is null", pad(nullptr, y));
    refuses("leaves nothing of axis 1", pad(before.data(), y));
    refuses("y has 1", pad(before.data(), ones({6})));
    refuses("y is int32", pad(before.data(), integers));
    for (const float scale : {2.0F, 0.0F, NAN}) {
        refuses("does not take the length 3 to 4", [&] {
            return tandemResize(handle, tandemResizeLinear, tandemResizeHalfPixel,
                                std::array{1.0F, scale}.data(), TENSOR(x), TENSOR(other));
        });
    }
}

TANDEM_SUITE(Smoke, TensorFunctionCalls);

}  // namespace
}  // namespace tandem::test

// Setting, scaling, combining and transforming tensors.
#include <algorithm>
#include <array>
#include <cmath>

#include "reference/number_format.hpp"
#include "reference/tensor_ops.hpp"
#include "tests/harness/each_hardship.hpp"
#include "tests/harness/on_device.hpp"
#include "tests/harness/precision.hpp"
#include "tests/harness/test_tensor.hpp"

namespace tandem::test {
namespace {

using reference::Bytes;
using reference::Description;
using reference::filled;
using reference::HostTensor;
using reference::Lengths;
using reference::Match;
using reference::packed;
using reference::random_integers;

constexpr std::array types{miopenFloat,  miopenHalf,  miopenBFloat16,
                           miopenDouble, miopenInt32, miopenInt8};
constexpr std::array ops{miopenTensorOpAdd, miopenTensorOpMul, miopenTensorOpMin,
                         miopenTensorOpMax};

/// A factor in the type of a tensor's elements.
Bytes element(miopenDataType_t type, double value) {
    return to_bytes(filled(packed(type, {1}), value));
}

/// The buffer in which a tensor starts at an offset. All else in it is poison.
Bytes placed(const HostTensor& tensor, std::size_t offset) {
    Bytes bytes = to_bytes(tensor, GuardedBuffer::poison);
    bytes.insert(bytes.begin(), offset * reference::size_of(tensor.description.type),
                 GuardedBuffer::poison);
    return bytes;
}

/// Part of a 32x32x16x16x16 tensor, along its last axes.
Description view_of(miopenDataType_t type, const Lengths& lengths) {
    const Lengths strides = packed(type, {32, 32, 16, 16, 16}).strides;
    return {type, lengths, {strides.end() - std::ssize(lengths), strides.end()}};
}

class TensorOps : public DeviceTest {
protected:
    static constexpr double value = 2.048;

    void check_set(const Description& view, std::size_t offset) {
        const GuardedBuffer y(handle, placed(filled(view, 7), offset));
        ASSERT_SUCCESS(tandemSetTensorAt(handle, support::TensorDescriptor(view), y.data(),
                                         element(view.type, value).data(), offset));
        EXPECT_TRUE(y.read() == placed(filled(view, value), offset)) << "type " << view.type;
    }

    void check_scale(const Description& view, std::size_t offset) {
        const bool is_integer = reference::unit_roundoff(view.type) == 0;
        HostTensor values =
            is_integer ? random_integers(view, 1, -100, 100) : reference::random_reals(view, 1);
        const GuardedBuffer y(handle, placed(values, offset));
        ASSERT_SUCCESS(tandemScaleTensorAt(handle, support::TensorDescriptor(view), y.data(),
                                           element(view.type, value).data(), offset));
        for (double& each : values.values) each *= reference::round_to(view.type, value);
        EXPECT_TRUE(y.read() == placed(values, offset)) << "type " << view.type;
    }

    miopenStatus_t combine(miopenTensorOp_t op, const TestTensor& a, const TestTensor& b,
                           const TestTensor& c, std::array<float, 3> factors = {1, 1, 0}) {
        const auto& [alpha1, alpha2, beta] = factors;
        return miopenOpTensor(handle, op, &alpha1, a.descriptor, a.data(), &alpha2, b.descriptor,
                              b.data(), &beta, c.descriptor, c.data());
    }

    void check_combine(miopenTensorOp_t op, const Description& first, const Lengths& second,
                       const Description& result, float beta,
                       Placement placement = Placement::aligned) {
        const TestTensor a(handle, random_integers(first, 1), placement, 1);
        const TestTensor b(handle, random_integers(packed(first.type, second), 2), placement, 2);
        const HostTensor old = random_integers(result, 3);
        const TestTensor c(handle, old, placement, 3);
        ASSERT_SUCCESS(combine(op, a, b, c, {2, -3, beta}));
        EXPECT_TRUE(c.matches(
            reference::combine(op, {a.values(), 2}, {b.values(), -3}, {old, beta}), Match::exact))
            << "op " << op << ", type " << first.type << ", B " << reference::join(second);
    }

    void check_hard_data(miopenTensorOp_t op, const Description& data, const Lengths& second) {
        const HostTensor ordinary = reference::random_reals(data, 1);
        for_each_hardship([&](const HardValues& hard) {
            const TestTensor a(handle, hard(data));
            const TestTensor b(handle, hard(packed(data.type, second)));
            const TestTensor c(handle, ordinary);
            const reference::Expected expected =
                reference::combine(op, {a.values(), 2}, {b.values(), -1}, {ordinary, 2});
            for_each_solver([&] {
                c.reset();
                ASSERT_SUCCESS(combine(op, a, b, c, {2, -1, 2}));
                EXPECT_TRUE(c.matches(expected)) << "op " << op << ", type " << data.type;
            });
        });
    }

    miopenStatus_t transform(const TestTensor& x, const TestTensor& y, double alpha, double beta) {
        const miopenDataType_t type =
            x.description.type == miopenInt8 ? miopenFloat : x.description.type;
        return miopenTransformTensor(handle, element(type, alpha).data(), x.descriptor, x.data(),
                                     element(type, beta).data(), y.descriptor, y.data());
    }

    void check_transform(const Description& from, const Description& to, double alpha,
                         double beta) {
        const TestTensor x(handle, random_integers(from, 1, -30, 30));
        const HostTensor old = random_integers(to, 2);
        const TestTensor y(handle, old);
        ASSERT_SUCCESS(transform(x, y, alpha, beta));
        EXPECT_TRUE(y.matches(reference::transform({x.values(), alpha}, {old, beta}), Match::exact))
            << "type " << from.type;
    }
};

TEST_P(TensorOps, SetAndScaleAreExactAndKeepToTheView) {
    for (const miopenDataType_t type : usable(handle, types)) {
        for (const Lengths& lengths :
             {Lengths{9}, {5, 3}, {32, 8, 10}, {3, 2, 4, 15}, {2, 3, 1, 2, 5}}) {
            check_set(view_of(type, lengths), 7);
            check_scale(view_of(type, lengths), 7);
        }
    }
}

TEST_P(TensorOps, SetAndScaleWithEverySolver) {
    for_each_solver([&] { check_set(view_of(miopenHalf, {12, 13, 11, 10}), 7); });
    for_each_solver([&] { check_scale(packed(miopenInt8, {5, 48, 101}), 16); });
}

TEST_P(TensorOps, EveryOperationTypeAndBroadcast) {
    for (const miopenDataType_t type : usable(handle, types)) {
        const Description a{type, {2, 3, 4, 5}, {100, 30, 7, 1}};
        const Description c = packed(type, a.lengths, miopenTensorNHWC);
        for (unsigned repeated = 0; repeated < 16; ++repeated) {
            Lengths b = a.lengths;
            for (unsigned axis = 0; axis < b.size(); ++axis) {
                if ((repeated >> axis & 1U) != 0) b[axis] = 1;
            }
            check_combine(ops.at(repeated % 4), a, b, c, repeated % 3 == 0 ? 0 : 2);
        }
    }
}

TEST_P(TensorOps, CombineWithEverySolverAndAlignment) {
    const Description data = packed(miopenHalf, {4, 16, 5, 7, 9}, miopenTensorNDHWC);
    for (const Placement placement : {Placement::aligned, Placement::unaligned}) {
        for_each_solver(
            [&] { check_combine(miopenTensorOpMax, data, {1, 16, 1, 1, 1}, data, 2, placement); });
    }
}

TEST_P(TensorOps, CombinesAtEveryRank) {
    Lengths lengths{2, 3, 2, 3, 2};
    Lengths repeated{1, 3, 1, 3, 1};
    for (const std::int64_t length : {3, 2, 3}) {
        lengths.push_back(length);
        repeated.push_back(length == 3 ? 3 : 1);
        const Description data = packed(miopenFloat, lengths);
        check_combine(miopenTensorOpAdd, data, repeated, data, 2);
    }
}

TEST_P(TensorOps, CombinesHardData) {
    for (const miopenDataType_t type :
         usable(handle, {{miopenFloat, miopenBFloat16, miopenDouble}})) {
        for (const miopenTensorOp_t op : ops) check_hard_data(op, packed(type, {4, 5}), {1, 5});
    }
    check_hard_data(miopenTensorOpMax, packed(miopenHalf, {4, 16, 5, 7, 9}, miopenTensorNDHWC),
                    {1, 16, 1, 1, 1});
}

TEST_P(TensorOps, TransposesHardData) {
    const Lengths lengths{2, 72, 8, 17};
    const TestTensor y(handle, packed(miopenHalf, lengths, miopenTensorNHWC));
    for_each_hardship([&](const HardValues& hard) {
        const HostTensor values = hard(packed(miopenHalf, lengths));
        const TestTensor x(handle, values);
        for_each_solver([&] {
            y.reset();
            ASSERT_SUCCESS(transform(x, y, 1, 0));
            EXPECT_TRUE(y.matches(exactly(values), Match::exact));
        });
    });
}

TEST_P(TensorOps, BroadcastsABiasOverChannelsLast) {
    const Description data{miopenFloat, {2, 3, 2, 2}, {12, 1, 6, 3}};
    const TestTensor b(handle, HostTensor{packed(miopenFloat, {1, 3, 1, 1}), {10, 20, 30}});
    const TestTensor c(handle, data);
    ASSERT_SUCCESS(combine(miopenTensorOpAdd, TestTensor(handle, filled(data, 0)), b, c));
    const HostTensor memory = from_bytes(packed(miopenFloat, {24}), c.read());
    for (int index = 0; index < 24; ++index) EXPECT_EQ(memory.values[index], 10 * (index % 3 + 1));
}

TEST_P(TensorOps, ABetaOfZeroHidesTheOldOutputButNaNInAnInputShows) {
    const Description data = packed(miopenFloat, {1, 3, 5, 7});
    HostTensor first = filled(data, 1);
    first.values.back() = std::nan("");
    HostTensor old = filled(data, std::nan(""));
    old.values.front() = HUGE_VAL;
    const TestTensor a(handle, first);
    const TestTensor b(handle, filled(data, 2));
    const TestTensor c(handle, old);
    for (const auto& [op, wanted] : {std::pair{miopenTensorOpAdd, 3}, {miopenTensorOpMax, 2}}) {
        c.reset();
        ASSERT_SUCCESS(combine(op, a, b, c));
        const std::vector<double> values = c.values().values;
        EXPECT_EQ(std::ranges::count(values, wanted), std::ssize(values) - 1);
        EXPECT_TRUE(std::isnan(values.back()));
    }
}

TEST_P(TensorOps, HalvesOverflowToInfinityAndOnlyWhenStored) {
    const Description data = packed(miopenHalf, {2});
    const TestTensor a(handle, filled(data, 60000));
    const TestTensor b(handle, HostTensor{data, {60000, -59968}});
    ASSERT_SUCCESS(combine(miopenTensorOpAdd, a, b, a, {2, 2, 0}));
    EXPECT_EQ(a.values().values, (std::vector<double>{HUGE_VAL, 64}));
}

TEST_P(TensorOps, ForwardBiasAdds) {
    const HostTensor old = random_integers(packed(miopenFloat, {2, 3, 4, 5}), 1);
    const TestTensor y(handle, old);
    const TestTensor b(handle, random_integers(packed(miopenFloat, {1, 3, 1, 1}), 2));
    const float alpha = 1;
    const float beta = 0;
    ASSERT_SUCCESS(miopenConvolutionForwardBias(handle, &alpha, b.descriptor, b.data(), &beta,
                                                y.descriptor, y.data()));
    EXPECT_TRUE(y.matches(reference::combine(miopenTensorOpAdd, {old}, {b.values()}, {old, 0})));
}

TEST_P(TensorOps, TransformsBetweenAnyStrides) {
    for (const miopenDataType_t type :
         usable(handle, {{miopenFloat, miopenHalf, miopenBFloat16, miopenDouble, miopenInt32}})) {
        const Lengths lengths{2, 8, 3, 5};
        check_transform(view_of(type, lengths), packed(type, lengths, miopenTensorCHWN), 2, -1);
        check_transform(packed(type, lengths), packed(type, lengths, miopenTensorNCHWc4), 1, 0);
    }
}

TEST_P(TensorOps, TransposesWithEverySolver) {
    const Lengths even{2, 72, 8, 17};
    for_each_solver([&] {
        check_transform(packed(miopenHalf, even), packed(miopenHalf, even, miopenTensorNHWC), 1, 0);
    });
    const Lengths odd{3, 67, 9, 11};
    for_each_solver([&] {
        check_transform(packed(miopenFloat, odd, miopenTensorNHWC), packed(miopenFloat, odd), 2, 3);
    });
}

TEST_P(TensorOps, PadsAndStripsTheChannelsOfInt8) {
    const HostTensor values = random_integers(packed(miopenInt8, {1, 6, 2, 3}), 1, 1, 99);
    HostTensor with_zeros{packed(miopenInt8, {1, 8, 2, 3}, miopenTensorNCHWc4), values.values};
    with_zeros.values.resize(with_zeros.description.element_count());
    const TestTensor padded(handle, with_zeros.description);
    const TestTensor stripped(handle, values.description);
    ASSERT_SUCCESS(transform(TestTensor(handle, values), padded, 1, 0));
    ASSERT_SUCCESS(transform(padded, stripped, 1, 0));
    EXPECT_EQ(padded.values().values, with_zeros.values);
    EXPECT_EQ(stripped.values().values, values.values);
    EXPECT_TRUE(fails_with(miopenStatusNotImplemented, "alpha and beta",
                           [&] { return transform(padded, stripped, 2, 0); }));
}

TEST_P(TensorOps, MismatchesNameTheTensorAndWriteNothing) {
    const TestTensor good(handle, filled(packed(miopenFloat, {2, 3, 4}), 1));
    const TestTensor c(handle, good.description);
    constexpr miopenStatus_t status = miopenStatusUnknownError;
    for (const auto& [description, cause] :
         {std::pair{packed(miopenFloat, {2, 3, 5}), std::string(" has the lengths")},
          {packed(miopenFloat, {2, 3}), " has the lengths"},
          {packed(miopenHalf, {2, 3, 4}), " is fp16"}}) {
        const TestTensor bad(handle, filled(description, 1));
        EXPECT_TRUE(fails_with(status, "A" + cause, [&] { return combine(ops[0], bad, good, c); }));
        EXPECT_TRUE(fails_with(status, "B" + cause, [&] { return combine(ops[0], good, bad, c); }));
        EXPECT_TRUE(fails_with(status, "y" + cause, [&] { return transform(good, bad, 1, 0); }));
        EXPECT_TRUE(bad.is_unchanged());
    }
    EXPECT_TRUE(fails_with(miopenStatusBadParm, "alpha is null", [&] {
        return miopenSetTensor(handle, c.descriptor, c.data(), nullptr);
    }));
    EXPECT_TRUE(fails_with(miopenStatusBadParm, "y is null", [&] {
        return miopenScaleTensor(handle, c.descriptor, nullptr, element(miopenFloat, 2).data());
    }));
    EXPECT_TRUE(c.is_unchanged());
}

TANDEM_SUITE(Smoke, TensorOps);

class LargeTensorOps : public TensorOps {
protected:
    void check_every_solver(miopenDataType_t type, miopenTensorOp_t op) {
        const Lengths lengths{5, 80, 28, 28};
        const Description first = packed(type, lengths);
        const Description last = packed(type, lengths, miopenTensorNHWC);
        for_each_solver([&] { check_set(first, 16); });
        for_each_solver([&] { check_scale(view_of(type, {12, 13, 11, 10}), 7); });
        for_each_solver([&] { check_scale(first, 0); }, Configs::all);
        for_each_solver([&] { check_combine(op, first, {1, 80, 1, 1}, first, 0); });
        for_each_solver([&] { check_combine(op, first, lengths, first, 2); });
        for_each_solver([&] { check_transform(first, last, 1, 0); });
    }
};

TEST_P(LargeTensorOps, WideReals) {
    check_every_solver(miopenFloat, miopenTensorOpAdd);
    if (computes_in(handle, miopenDouble)) check_every_solver(miopenDouble, miopenTensorOpMin);
}

TEST_P(LargeTensorOps, NarrowReals) {
    check_every_solver(miopenHalf, miopenTensorOpMul);
    check_every_solver(miopenBFloat16, miopenTensorOpMax);
}

TEST_P(LargeTensorOps, Integers) {
    check_every_solver(miopenInt32, miopenTensorOpMul);
    check_every_solver(miopenInt8, miopenTensorOpAdd);
}

TANDEM_SUITE(Full, LargeTensorOps);

}  // namespace
}  // namespace tandem::test

// The operators of miopen/misc.h, and the reductions along one axis.
#include "reference/misc.hpp"

#include "reference/axis.hpp"
#include "tests/ops/misc/small_operator.hpp"

namespace tandem::test {
namespace {

using reference::with_length;
using reference::without_axis;
using Tensors = std::vector<const TestTensor*>;

constexpr auto no_reduction = MIOPEN_LOSS_REDUCTION_NONE;
constexpr auto sum = MIOPEN_LOSS_REDUCTION_SUM;
constexpr auto mean = MIOPEN_LOSS_REDUCTION_MEAN;

/// An array of tensors as the C functions take it.
struct Array {
    explicit Array(const Tensors& tensors) {
        for (const TestTensor* tensor : tensors) {
            descriptors.push_back(tensor->descriptor);
            buffers.push_back(tensor->data());
        }
    }

    std::vector<miopenTensorDescriptor_t> descriptors;
    std::vector<const void*> buffers;
};

miopenStatus_t cat(miopenHandle_t handle, const Tensors& inputs, const TestTensor& y, int dim) {
    const Array xs(inputs);
    return miopenCatForward(handle, static_cast<int>(inputs.size()), xs.descriptors.data(),
                            xs.buffers.data(), TENSOR(y), dim);
}

miopenStatus_t kthvalue(miopenHandle_t handle, const TestTensor& x, const TestTensor& y,
                        const TestTensor& indices, std::size_t k, int dim, bool keeps = false) {
    return miopenKthvalueForward(handle, TENSOR(x), TENSOR(y), indices.descriptor,
                                 static_cast<std::size_t*>(indices.data()), k, dim, keeps);
}

miopenStatus_t getitem(miopenHandle_t handle, const reference::Indexing& indexing,
                       const TestTensor& dy, const Tensors& indices, const TestTensor& dx,
                       const TestTensor& error) {
    const Array array(indices);
    return miopenGetitemBackward(
        handle, nullptr, 0, TENSOR(dy), indices.size(), array.descriptors.data(),
        array.buffers.data(), TENSOR(dx), TENSOR(error), indexing.dims.size(), indexing.dims.data(),
        indexing.slices.size() / 4, indexing.slices.data(), indexing.offset);
}

class SmallOperators : public OnShapes {};

TEST_P(SmallOperators, Cat) {
    const std::array inputs{random(lengths), random(with_length(lengths, axis, 8)),
                            random(lengths)};
    const Expected expected = concatenate(inputs, axis);
    const Tensors xs{&on_device(inputs[0]), &on_device(inputs[1]), &on_device(inputs[2])};
    const TestTensor& y = on_device(output_like(expected.tensor.lengths()));
    check({{&y, expected}}, [&] { return cat(handle, xs, y, dim); });
}

TEST_P(SmallOperators, Glu) {
    const Lengths halved = with_length(lengths, axis, lengths[axis] / 2);
    const TestTensor& dy = on_device(random(halved));
    const TestTensor& y = on_device(output_like(halved));
    const TestTensor& dx = on_device(output_like(lengths));
    for_each_input(lengths, [&](const HostTensor& values) {
        const TestTensor& x = on_device(values);
        check({{&y, glu_forward(values, axis)}},
              [&] { return miopenGLUForward(handle, TENSOR(x), TENSOR(y), axis); });
        check({{&dx, glu_backward(values, dy.values(), axis)}},
              [&] { return miopenGLUBackward(handle, TENSOR(x), TENSOR(dy), TENSOR(dx), axis); });
    });
}

TEST_P(SmallOperators, Rope) {
    const TestTensor& cos = on_device(random(without_axis(lengths, 0)));
    const TestTensor& sin = on_device(random(without_axis(lengths, 0)));
    const TestTensor& y = on_device(output_like(lengths));
    for_each_input(lengths, [&](const HostTensor& values) {
        const TestTensor& x = on_device(values);
        check({{&y, rope_forward(values, cos.values(), sin.values(), type)}}, [&] {
            return miopenRoPEForward(handle, TENSOR(x), TENSOR(cos), TENSOR(sin), TENSOR(y));
        });
        check({{&y, rope_backward(values, cos.values(), sin.values(), type)}}, [&] {
            return miopenRoPEBackward(handle, TENSOR(x), TENSOR(cos), TENSOR(sin), TENSOR(y));
        });
    });
}

TEST_P(SmallOperators, Kthvalue) {
    if (type == miopenDouble) GTEST_SKIP() << "the operator has no fp64";
    const TestTensor& y = on_device(output_like(without_axis(lengths, axis)));
    const TestTensor& indices =
        on_device(arranged(miopenInt64, y.description.lengths, given().input));
    const std::size_t length = lengths[axis];
    std::size_t turn = 0;
    for_each_input(lengths, [&](const HostTensor& values) {
        const std::size_t k = std::array{length / 2, length, std::size_t{1}}[turn++ % 3];
        const TestTensor& x = on_device(values);
        const reference::Reduced expected = kth_value(values, k, axis);
        check({{&y, expected.values}, {&indices, expected.indices}},
              [&] { return kthvalue(handle, x, y, indices, k, dim); });
    });
}

TEST_P(SmallOperators, Prelu) {
    const TestTensor& weight = on_device(random({lengths[1]}));
    const TestTensor& dy = on_device(random(lengths));
    const TestTensor& dx = on_device(output_like(lengths));
    const TestTensor& dweight = on_device(output_like({lengths[1]}));
    for_each_input(lengths, [&](const HostTensor& values) {
        const TestTensor& x = on_device(values);
        std::size_t bytes = 1;
        ASSERT_SUCCESS(
            miopenGetPReLUBackwardWorkspaceSize(handle, x.descriptor, weight.descriptor, &bytes));
        EXPECT_EQ(bytes, 0);
        const auto expected = prelu_backward(values, weight.values(), dy.values());
        check({{&dx, expected.dx}, {&dweight, expected.dweight}}, [&] {
            return miopenPReLUBackward(handle, nullptr, 0, TENSOR(x), TENSOR(weight), TENSOR(dy),
                                       TENSOR(dx), TENSOR(dweight));
        });
    });
}

// Most destinations come several times, and some never.
TEST_P(SmallOperators, Getitem) {
    const std::int64_t length = lengths[0] / 2 + 2;
    const HostTensor index = random_integers(arranged(miopenInt32, {lengths[0]}, given().input), 1,
                                             -2, static_cast<int>(length) - 3);
    const TestTensor& indices = on_device(index);
    const TestTensor& error = on_device(filled(packed(miopenInt32, {1}), 0));
    const HostTensor old = random_reals(output_like(with_length(lengths, 0, length)), 2);
    const TestTensor& dx = on_device(old);
    for_each_input(lengths, [&](const HostTensor& values) {
        const TestTensor& dy = on_device(values);
        const auto expected = getitem_backward({{0}}, values, {&index, 1}, old, error.values());
        check({{&dx, expected.dx}, {&error, expected.error}},
              [&] { return getitem(handle, {{0}}, dy, {&indices}, dx, error); });
    });
}

TEST_P(SmallOperators, MultiMarginLoss) {
    const Lengths matrix{lengths[0], reference::product(lengths) / lengths[0]};
    const HostTensor classes = random_integers(arranged(miopenInt64, {matrix[0]}, given().input), 1,
                                               0, static_cast<int>(matrix[1]) - 1);
    const TestTensor& target = on_device(classes);
    const TestTensor& weight = on_device(random({matrix[1]}, 0.5, 1.5));
    int turn = 0;
    const auto check_loss = [&](const HostTensor& values) {
        const reference::MultiMargin loss{2 - turn % 2, 0.75,
                                          std::array{mean, no_reduction, sum}[turn % 3]};
        ++turn;
        const Expected expected = multi_margin_loss(loss, values, classes, weight.values());
        const TestTensor& x = on_device(values);
        const TestTensor& y = on_device(output_like(expected.tensor.lengths()));
        check({{&y, expected}}, [&] {
            return miopenMultiMarginLossForward(handle, TENSOR(x), TENSOR(target), TENSOR(weight),
                                                TENSOR(y), loss.power, loss.margin, loss.reduction,
                                                nullptr, 0);
        });
    };
    for_each_input(matrix, check_loss, Role::gradient);
}

TANDEM_CASES(Smoke, SmallOperators, smoke_shapes());
TANDEM_CASES(Full, SmallOperators, full_shapes());

/// These run the kernels of other tests, so the Smoke suite leaves out their tuned programs.
class SharingOperators : public OnShapes {};

TEST_P(SharingOperators, SoftMarginLoss) {
    const TestTensor& target = on_device(random(lengths));
    const TestTensor& dx = on_device(output_like(lengths));
    for_each_input(lengths, [&](const HostTensor& values) {
        const TestTensor& x = on_device(values);
        for (const auto reduction : {no_reduction, sum, mean}) {
            const Expected loss = soft_margin_loss(values, target.values(), reduction);
            const TestTensor& y = on_device(output_like(loss.tensor.lengths()));
            std::size_t bytes = 1;
            ASSERT_SUCCESS(miopenGetSoftMarginLossForwardWorkspaceSize(
                handle, x.descriptor, target.descriptor, y.descriptor, reduction, &bytes));
            EXPECT_EQ(bytes, 0);
            check({{&y, loss}}, [&] {
                return miopenSoftMarginLossForward(handle, TENSOR(x), TENSOR(target), TENSOR(y),
                                                   reduction);
            });
            const TestTensor& dy = on_device(random(reduction == sum ? Lengths{1} : lengths));
            check({{&dx, soft_margin_gradient(values, target.values(), dy.values(), reduction)}},
                  [&] {
                      return miopenSoftMarginLossBackward(handle, TENSOR(x), TENSOR(target),
                                                          TENSOR(dy), TENSOR(dx), reduction);
                  });
        }
    });
}

TEST_P(SharingOperators, ReduceCalculation) {
    const TestTensor& y = on_device(output_like(without_axis(lengths, axis)));
    const auto check_both = [&](miopenReduceCalculationOp_t operation, const HostTensor& values) {
        const TestTensor& x = on_device(values);
        std::size_t bytes = 1;
        ASSERT_SUCCESS(miopenGetReduceCalculationWorkspaceSize(handle, x.descriptor, dim, operation,
                                                               y.descriptor, &bytes));
        EXPECT_EQ(bytes, 0);
        for (const auto nan : {MIOPEN_REDUCE_CALCULATION_NOT_PROPAGATE_NAN,
                               MIOPEN_REDUCE_CALCULATION_PROPAGATE_NAN}) {
            check({{&y, calculate_along(operation, values, axis, nan != 0, type)}}, [&] {
                return miopenReduceCalculationForward(handle, nan, nullptr, 0, TENSOR(x), dim,
                                                      operation, TENSOR(y));
            });
        }
    };
    for_each_input(lengths, [&](const auto& x) { check_both(MIOPEN_REDUCE_CALCULATION_SUM, x); });
    HostTensor factors = random(lengths, 0.99, 1.01);
    factors.values.front() = factors.values.back() = NAN;
    check_both(MIOPEN_REDUCE_CALCULATION_PROD, factors);
}

TEST_P(SharingOperators, ReduceExtreme) {
    const TestTensor& y = on_device(output_like(with_length(lengths, axis, 1)));
    const TestTensor& indices =
        on_device(arranged(miopenInt32, without_axis(lengths, axis), given().input));
    const auto check_extremes = [&](const HostTensor& values) {
        const TestTensor& x = on_device(values);
        const reference::Reduced least = extreme_along(MIOPEN_REDUCE_EXTREME_MIN, values, axis);
        check({{&y, least.values}, {&indices, least.indices}}, [&] {
            return miopenReduceExtremeForward(handle, TENSOR(x), dim, MIOPEN_REDUCE_EXTREME_MIN,
                                              TENSOR(y), TENSOR(indices));
        });
        check({{&indices, extreme_along(MIOPEN_REDUCE_EXTREME_ARGMAX, values, axis).indices}}, [&] {
            return miopenReduceExtremeForward(handle, TENSOR(x), dim, MIOPEN_REDUCE_EXTREME_ARGMAX,
                                              nullptr, nullptr, TENSOR(indices));
        });
    };
    for_each_input(lengths, check_extremes);
    HostTensor with_nans = random(lengths);
    for (std::size_t index = 0; index < with_nans.values.size(); index += 11)
        with_nans.values[index] = NAN;
    check_extremes(with_nans);
}

TANDEM_CASES(Smoke, SharingOperators, std::vector({smoke_shapes()[0], smoke_shapes()[1]}));
TANDEM_CASES(Full, SharingOperators, full_shapes());

class SmallCalls : public WithTensors<DeviceTest> {};

TEST_P(SmallCalls, CatKeepsEveryBitOfManyInputs) {
    constexpr std::int64_t inputs = 37;
    Tensors xs;
    std::vector<double> all;
    for (std::int64_t input = 0; input < inputs; ++input) {
        all.push_back(0x1p40 + static_cast<double>(input));
        xs.push_back(&holding({all.back()}, miopenInt64));
    }
    const TestTensor& y = on_device(packed(miopenInt64, {inputs}));
    const TestTensor& last = *xs.back();
    xs.back() = &ones({1});
    refuses("y is int64, but x is fp32", [&] { return cat(handle, xs, y, 0); });
    xs.back() = &last;
    ASSERT_SUCCESS(cat(handle, xs, y, 0));
    EXPECT_EQ(y.values().values, all);
}

TEST_P(SmallCalls, RopeTakesOtherTypesAndTablesAndWorksInPlace) {
    const HostTensor values = random_reals(arranged(miopenHalf, {4, 3}, Arrangement::gapped), 1);
    const TestTensor& x = on_device(values);
    const TestTensor& cos = on_device(random_reals(packed(miopenHalf, {4}), 2));
    const TestTensor& sin = on_device(random_reals(packed(miopenHalf, {4}), 3));
    for (const TestTensor* y : {&on_device(packed(miopenFloat, {4, 3})), &x}) {
        check({{y, rope_forward(values, cos.values(), sin.values(), y->description.type)}}, [&] {
            return miopenRoPEForward(handle, TENSOR(x), TENSOR(cos), TENSOR(sin), TENSOR(*y));
        });
    }
}

TEST_P(SmallCalls, KthvalueOrdersZerosTiesAndNans) {
    const TestTensor& x =
        holding({-NAN, 0.0, HUGE_VAL, -0.0, 2, NAN, 2, -HUGE_VAL}, miopenBFloat16);
    const TestTensor& y = on_device(packed(miopenBFloat16, {1}));
    const TestTensor& index = on_device(packed(miopenInt64, {1}));
    std::vector<double> order;
    for (std::size_t k = 1; k <= 8; ++k) {
        ASSERT_SUCCESS(miopenKthvalueForward(handle, TENSOR(x), TENSOR(y), index.descriptor,
                                             static_cast<std::size_t*>(index.data()), k));
        order.push_back(index.values().values[0]);
    }
    EXPECT_EQ(order, (std::vector<double>{7, 3, 1, 4, 6, 2, 0, 5}));
}

TEST_P(SmallCalls, ALongAxisKeepsItsRulesForNansAcrossItsParts) {
    std::vector<double> values(6000, 1);
    values[3000] = NAN;
    values[5000] = HUGE_VAL;
    values[10] = -HUGE_VAL;
    const TestTensor& y = on_device(packed(miopenFloat, {1}));
    const TestTensor& index = on_device(packed(miopenInt32, {1}));
    const TestTensor& x = holding(values);
    ASSERT_SUCCESS(miopenReduceCalculationForward(handle, MIOPEN_REDUCE_CALCULATION_PROPAGATE_NAN,
                                                  nullptr, 0, TENSOR(x), 0,
                                                  MIOPEN_REDUCE_CALCULATION_SUM, TENSOR(y)));
    EXPECT_TRUE(std::isnan(y.values().values[0]));
    for (const auto& [first, wanted] : {std::pair(1.0, 5000), std::pair(double{NAN}, 0)}) {
        values[0] = first;
        const TestTensor& row = holding(values);
        ASSERT_SUCCESS(miopenReduceExtremeForward(handle, TENSOR(row), 0, MIOPEN_REDUCE_EXTREME_MAX,
                                                  TENSOR(y), TENSOR(index)));
        EXPECT_EQ(index.values().values[0], wanted);
    }
}

TEST_P(SmallCalls, PreluSkipsANullGradientAndSharesOneWeight) {
    const TestTensor& x = holding({-2, 3, -4});
    const TestTensor& weight = holding({0.5});
    const TestTensor& dy = holding({1, 2, 3});
    const TestTensor& dweight = holding({7});
    ASSERT_SUCCESS(miopenPReLUBackward(handle, nullptr, 0, TENSOR(x), TENSOR(weight), TENSOR(dy),
                                       nullptr, nullptr, TENSOR(dweight)));
    EXPECT_EQ(dweight.values().values, std::vector{-14.0});
    ASSERT_SUCCESS(miopenPReLUBackward(handle, nullptr, 0, TENSOR(x), TENSOR(weight), TENSOR(dy),
                                       TENSOR(dy), nullptr, nullptr));
    EXPECT_EQ(dy.values().values, (std::vector{0.5, 2.0, 1.5}));
}

TEST_P(SmallCalls, GetitemFollowsItsAxesStepsAndOffset) {
    const std::vector<std::tuple<reference::Indexing, Lengths, Lengths>> cases{
        {{{1, 2}}, {3, 600, 2}, {3, 5, 4, 2}},           // Four passes of the sort.
        {{{0, 2}}, {9, 4}, {5, 4, 5}},                   // Axes that are not neighbours.
        {{{0}}, {9, 3, 2}, {5, 3}},                      // An axis of dy that is summed.
        {{{2, 0}}, {2, 4, 9}, {5, 3, 5}},                // Axes in reverse.
        {{{1}, {2, 0, 6, 2}, 1}, {3, 9, 4}, {3, 5, 6}},  // Part of dy falls outside dx.
        {{{0}, {0, 0, 5, 2}, 1}, {9, 2}, {5, 2}},        // The same along the indices.
        {{{1}, {}, 3}, {3, 9}, {3, 5}},                  // All of dy does.
    };
    for (const auto& [indexing, from, to] : cases) {
        SCOPED_TRACE(reference::join(from));
        std::vector<HostTensor> indices;
        Tensors tensors;
        for (std::size_t number = 0; number < indexing.dims.size(); ++number) {
            // The first tensor has indices beyond its axis.
            const Description index = packed(miopenInt64, {from[indexing.dims[0]]});
            indices.push_back(random_integers(index, number, -4, 3));
            if (number == 0) indices[0].values[1] = 0x1p32;
            tensors.push_back(&on_device(indices.back()));
        }
        const TestTensor& dy = on_device(random_reals(packed(miopenHalf, from), 3));
        const TestTensor& dx = on_device(random_reals(packed(miopenFloat, to), 4));
        const TestTensor& error = ones({std::ssize(indices)}, miopenInt32);
        const auto expected =
            getitem_backward(indexing, dy.values(), indices, dx.values(), error.values());
        ASSERT_EQ(expected.error.tensor.values[0], -1);
        check({{&dx, expected.dx}, {&error, expected.error}},
              [&] { return getitem(handle, indexing, dy, tensors, dx, error); });
    }
}

TEST_P(SmallCalls, MultiMarginLossHasNanForABadClassAndOnesForNoWeight) {
    const TestTensor& x = on_device(HostTensor{packed(miopenFloat, {3, 2}), {0, 1, 0, 1, 0, 1}});
    const TestTensor& target = holding({0, 2, -1}, miopenInt64);
    const TestTensor& y = on_device(packed(miopenFloat, {3}));
    std::size_t bytes = 1;
    ASSERT_SUCCESS(miopenGetMultiMarginLossForwardWorkspaceSize(
        handle, x.descriptor, target.descriptor, nullptr, y.descriptor, 2, 2, no_reduction,
        &bytes));
    EXPECT_EQ(bytes, 0);
    check({{&y, exactly(HostTensor{y.description, {4.5, NAN, NAN}})}}, [&] {
        return miopenMultiMarginLossForward(handle, TENSOR(x), TENSOR(target), nullptr, nullptr,
                                            TENSOR(y), 2, 2, no_reduction, nullptr, 0);
    });
}

TEST_P(SmallCalls, AskForAWorkspaceOnlyPastTheHandlesMemory) {
    const auto described = [](miopenDataType_t type, const Lengths& lengths) {
        return support::TensorDescriptor(packed(type, lengths));
    };
    constexpr std::int64_t count = (1 << 21) + 16;
    const auto few = described(miopenInt32, {1 << 21});
    const auto many = described(miopenInt32, {count});
    const std::array<miopenTensorDescriptor_t, 2> indices{few, many};
    std::size_t bytes = 1;
    ASSERT_SUCCESS(miopenGetGetitemWorkspaceSize(handle, 1, indices.data(), &bytes));
    EXPECT_EQ(bytes, 0);
    ASSERT_SUCCESS(miopenGetGetitemWorkspaceSize(handle, 1, &indices[1], &bytes));
    EXPECT_EQ(bytes, 32 * count);

    const TestTensor& any = ones({1});
    const void* const index = any.data();
    const int axis = 0;
    refuses("workspace has 16 bytes, but 67109376 are needed", [&] {
        return miopenGetitemBackward(
            handle, any.data(), 16, described(miopenFloat, {count}), any.data(), 1, &indices[1],
            &index, TENSOR(any), described(miopenInt32, {1}), any.data(), 1, &axis, 0, nullptr, 0);
    });
}

TEST_P(SmallCalls, RefuseBadCatsAndGlus) {
    const TestTensor& x = ones({2, 3});
    const TestTensor& y = ones({4, 3});
    refuses("xCount is 0", [&] { return cat(handle, {}, y, 0); });
    refuses("no axis -1", [&] { return cat(handle, {&x, &x}, y, -1); });
    refuses("no axis 2", [&] { return cat(handle, {&x, &x}, y, 2); });
    refuses("lengths 2x3x1", [&] { return cat(handle, {&x, &ones({2, 3, 1})}, y, 0); });
    refuses("off axis 0", [&] { return cat(handle, {&x, &ones({2, 2})}, y, 0); });
    refuses("have 2 positions", [&] { return cat(handle, {&x}, y, 0); });
    refuses("longer along axis 0", [&] { return cat(handle, {&x, &y}, y, 0); });

    const auto glu = [&](const TestTensor& input, const TestTensor& output, std::uint32_t dim) {
        return [&, dim] { return miopenGLUForward(handle, TENSOR(input), TENSOR(output), dim); };
    };
    refuses("no axis 4294967295", glu(y, x, UINT32_MAX));
    refuses("odd length 3", glu(y, x, 1));
    refuses("half of input has 2x3", glu(y, ones({3, 2}), 0));
    refuses("output is fp16", glu(y, ones({2, 3}, miopenHalf), 0));
    refuses("must be fp16", glu(ones({2}, miopenInt32), ones({1}, miopenInt32), 0),
            miopenStatusNotImplemented);
    refuses("inputGrad has 2x3",
            [&] { return miopenGLUBackward(handle, TENSOR(y), TENSOR(x), TENSOR(x), 0); });
}

TEST_P(SmallCalls, RefuseBadRopesAndKthvalues) {
    const TestTensor& x = ones({2, 6});
    const TestTensor& y = ones({2, 6});
    const auto rope = [&](const TestTensor& cos, const TestTensor& sin, const TestTensor& output) {
        return [&] {
            return miopenRoPEForward(handle, TENSOR(x), TENSOR(cos), TENSOR(sin), TENSOR(output));
        };
    };
    refuses("y has 6x2", rope(x, x, ones({6, 2})));
    refuses("sin has 6", rope(x, ones({6}), y));
    refuses("sin is fp16", rope(x, ones({2, 6}, miopenHalf), y));
    refuses("cos has 3 elements", rope(ones({3}), ones({3}), y));
    refuses("cos has 8 elements", rope(ones({8}), ones({8}), y));
    refuses("y overlaps cos", rope(y, x, y));

    const TestTensor& values = ones({2});
    const TestTensor& indices = ones({2}, miopenInt64);
    refuses("k is 0", [&] { return kthvalue(handle, x, values, indices, 0, 1); });
    refuses("k is 7", [&] { return kthvalue(handle, x, values, indices, 7, 1); });
    refuses("no axis -3", [&] { return kthvalue(handle, x, values, indices, 1, -3); });
    refuses("without axis 0", [&] { return kthvalue(handle, x, values, indices, 1, 0); });
    refuses("with keepDim", [&] { return kthvalue(handle, x, values, indices, 1, 1, true); });
    refuses("needs a 1 on axis 0", [&] {
        return kthvalue(handle, x, ones({6, 1}), ones({6, 1}, miopenInt64), 1, 0, true);
    });
    refuses("output is fp16",
            [&] { return kthvalue(handle, x, ones({2}, miopenHalf), indices, 1, 1); });
    refuses("indices has 3",
            [&] { return kthvalue(handle, x, values, ones({3}, miopenInt64), 1, 1); });
    refuses("not int64", [&] { return kthvalue(handle, x, values, ones({2}, miopenInt32), 1, 1); });
}

TEST_P(SmallCalls, RefuseBadReductions) {
    const TestTensor& x = ones({2, 6});
    const TestTensor& y = ones({2});
    const TestTensor& index = ones({2}, miopenInt32);
    const auto calculate = [&](int dim, int operation) {
        return [&, dim, operation] {
            return miopenReduceCalculationForward(
                handle, MIOPEN_REDUCE_CALCULATION_PROPAGATE_NAN, nullptr, 0, TENSOR(x), dim,
                static_cast<miopenReduceCalculationOp_t>(operation), TENSOR(y));
        };
    };
    refuses("no axis -1", calculate(-1, 2));
    refuses("without axis 0", calculate(0, 2));
    refuses("reduceCalculationOp is 0", calculate(1, 0));
    const auto find = [&](int operation, const TestTensor& values, const TestTensor& indices) {
        return [&, operation] {
            return miopenReduceExtremeForward(handle, TENSOR(x), 1,
                                              static_cast<miopenReduceExtremeOp_t>(operation),
                                              TENSOR(values), TENSOR(indices));
        };
    };
    refuses("reduceExtremeOp is 5", find(5, y, index));
    refuses("y is fp16", find(3, ones({2}, miopenHalf), index));
    refuses("indice must be int32", find(1, y, ones({2}, miopenInt64)));
    refuses("indiceDesc has the lengths 2x2", find(1, y, ones({2, 2}, miopenInt32)));
    refuses("cannot count 2147483648", [&] {
        const support::TensorDescriptor huge(packed(miopenFloat, {2, 1 << 30}));
        return miopenReduceExtremeForward(handle, huge, x.data(), 1, MIOPEN_REDUCE_EXTREME_ARGMAX,
                                          nullptr, nullptr, TENSOR(index));
    });
}

TEST_P(SmallCalls, RefuseBadGradients) {
    const TestTensor& x = ones({2, 3});
    const TestTensor& dx = ones({2, 3});
    const TestTensor& w = ones({3});
    const TestTensor& dw = ones({3});
    const auto prelu = [&](const TestTensor& weight, const TestTensor& doutput,
                           const TestTensor& dinput, const TestTensor& dweight) {
        return [&] {
            return miopenPReLUBackward(handle, nullptr, 0, TENSOR(x), TENSOR(weight),
                                       TENSOR(doutput), TENSOR(dinput), TENSOR(dweight));
        };
    };
    refuses("weight is fp16", prelu(ones({3}, miopenHalf), x, dx, dw));
    refuses("dweight is fp16", prelu(w, x, dx, ones({3}, miopenHalf)));
    refuses("weight has the lengths 2,", prelu(ones({2}), x, dx, dw));
    refuses("weight has the lengths 1x3", prelu(ones({1, 3}), x, dx, dw));
    refuses("doutput has 3", prelu(w, w, dx, dw));
    refuses("dinput is fp16", prelu(w, x, ones({2, 3}, miopenHalf), dw));
    refuses("dweight has 1", prelu(w, x, dx, ones({1})));

    const TestTensor* index = &ones({2}, miopenInt32);
    const TestTensor& error = ones({1}, miopenInt32);
    const auto scatter = [&](const reference::Indexing& indexing, const Tensors& indices) {
        return [&, indexing, indices] { return getitem(handle, indexing, x, indices, dx, error); };
    };
    refuses("indexCount is 0", scatter({}, {}), miopenStatusInternalError);
    refuses("dimCount is 2", scatter({{0, 1}}, {index}), miopenStatusInternalError);
    refuses("dimCount is 1", scatter({{0}}, {index, index}));
    refuses("index tensors differ", scatter({{0, 1}}, {index, &ones({2}, miopenInt64)}));
    refuses("axis 0 twice", scatter({{0, 0}}, {index, index}));
    refuses("no axis 2", scatter({{2}}, {index}));
    refuses("axis 1 of dy has 3", scatter({{1}}, {index}));
    refuses("not int32 or int64", scatter({{0}}, {&ones({2})}));
    refuses("each of the 2 indices", scatter({{0, 1}}, {index, index}));
    refuses("the step 0", scatter({{0}, {1, 0, 3, 0}}, {index}));
    refuses("dims is null", [&] {
        return miopenGetitemBackward(handle, nullptr, 0, TENSOR(x), 1, nullptr, nullptr, TENSOR(dx),
                                     TENSOR(error), 1, nullptr, 0, nullptr, 0);
    });
}

TEST_P(SmallCalls, RefuseBadLosses) {
    const TestTensor& x = ones({2, 3});
    const TestTensor& scalar = ones({1});
    const auto soft = [&](const TestTensor& target, const TestTensor& output, int reduction) {
        return [&, reduction] {
            return miopenSoftMarginLossForward(handle, TENSOR(x), TENSOR(target), TENSOR(output),
                                               static_cast<miopenLossReductionMode_t>(reduction));
        };
    };
    refuses("reduction is 3", soft(x, scalar, 3));
    refuses("output has 1", soft(x, scalar, no_reduction));
    refuses("but the loss has 1", soft(x, ones({2, 3}), sum));
    refuses("target has 3x2", soft(ones({3, 2}), scalar, mean));
    refuses("target is fp16", soft(ones({2, 3}, miopenHalf), scalar, mean));
    refuses("doutput has the lengths 1", [&] {
        return miopenSoftMarginLossBackward(handle, TENSOR(x), TENSOR(x), TENSOR(scalar), TENSOR(x),
                                            no_reduction);
    });

    const TestTensor& classes = ones({2}, miopenInt64);
    const TestTensor& w = ones({3});
    const auto hinge = [&](const TestTensor& input, const TestTensor& target,
                           const TestTensor& weight, const TestTensor& output, long p = 1) {
        return [&, p] {
            return miopenMultiMarginLossForward(handle, TENSOR(input), TENSOR(target),
                                                TENSOR(weight), TENSOR(output), p, 1, sum, nullptr,
                                                0);
        };
    };
    refuses("p is 3", hinge(x, classes, w, scalar, 3));
    refuses("not samples by classes", hinge(w, classes, w, scalar));
    refuses("not int64", hinge(x, ones({2}, miopenInt32), w, scalar));
    refuses("there are 2 samples", hinge(x, ones({3}, miopenInt64), w, scalar));
    refuses("there are 3 classes", hinge(x, classes, scalar, scalar));
    refuses("weight is fp16", hinge(x, classes, ones({3}, miopenHalf), scalar));
    refuses("output is fp16", hinge(x, classes, w, ones({1}, miopenHalf)));
    refuses("output has the lengths 1x1", hinge(x, classes, w, ones({1, 1})));
}

TANDEM_SUITE(Smoke, SmallCalls);

}  // namespace
}  // namespace tandem::test

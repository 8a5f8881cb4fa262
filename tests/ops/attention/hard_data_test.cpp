// Attention on the values and masks that trip up an online softmax.
#include <cmath>

#include "tests/ops/attention/attention_cases.hpp"

namespace tandem::test {
namespace {

using reference::HostTensor;

/// These have the tiles of the Smoke cases in shapes_test.cpp, and so build nothing more.
const AttentionCase plain{.batch = 2, .queries = 37, .keys = 101};
const AttentionCase biased{.type = miopenBFloat16,
                           .batch = 2,
                           .heads = 4,
                           .key_heads = 2,
                           .queries = 19,
                           .keys = 45,
                           .key_size = 21,
                           .bias = {19, 45},
                           .dropout = 0.25};

/// Calls `change(value, position, column)` for each element, in every sequence and head.
void edit(HostTensor& tensor, const std::function<void(double&, int, int)>& change) {
    const auto positions = static_cast<int>(tensor.lengths()[2]);
    const auto columns = static_cast<int>(tensor.lengths()[3]);
    for (int index = 0; double& value : tensor.values) {
        change(value, index / columns % positions, index % columns);
        ++index;
    }
}

class HardAttention : public AttentionTest<DeviceTest> {};

TEST_P(HardAttention, OneKeyIsSeen) {
    AttentionData data(plain);
    data.options.key_lengths = {1, 1};
    check(data);
}

TEST_P(HardAttention, KeysPastTheLengthAreNeverRead) {
    AttentionData data(plain);
    data.options.key_lengths = {67, 0};
    for (HostTensor* tensor : {&data.inputs.k, &data.inputs.v})
        edit(*tensor, [](double& value, int key, int) { value = key < 67 ? value : NAN; });
    check(data);
}

TEST_P(HardAttention, ABiasHidesWholeRowsAndWholeSteps) {
    AttentionData data(biased);
    edit(*data.options.bias, [](double& value, int query, int key) {
        if (query % 3 == 0 || (query % 3 == 1 && key < 40)) value = -HUGE_VAL;
    });
    check(data);
}

TEST_P(HardAttention, ABiasIsAsLowAsAFloatGoes) {
    AttentionData data(biased);
    edit(*data.options.bias, [](double& value, int query, int key) {
        if ((key + query) % 45 < 35) value = -0x1.fep127;
    });
    check(data);
}

TEST_P(HardAttention, ScoresAreFarFromZero) {
    for (const double side : {-1, 1}) {
        AttentionData data(plain);
        edit(data.inputs.q,
             [](double& value, int, int column) { value = column == 0 ? 64 : value; });
        edit(data.inputs.k,
             [&](double& value, int, int column) { value = column == 0 ? 32 * side : value; });
        check(data);
    }
}

TEST_P(HardAttention, EachKeyOutweighsAllBeforeIt) {
    AttentionData data(plain);
    edit(data.inputs.q, [](double& value, int, int column) { value = column == 0 ? 16 : value; });
    edit(data.inputs.k,
         [](double& value, int key, int column) { value = column == 0 ? key : value; });
    check(data);
}

/// The reference's bound grows with the scores, so the result is given here: the last key's value.
TEST_P(HardAttention, AHugeScoreTakesAllTheWeight) {
    AttentionData data(plain);
    edit(data.inputs.q, [](double& value, int, int) { value = 0x1.3p40; });
    edit(data.inputs.k, [](double& value, int key, int) { value = 0x1p40 * key; });
    edit(data.inputs.v, [](double& value, int key, int column) { value = key + column; });
    HostTensor expected = data.d_o;
    edit(expected, [](double& value, int, int column) { value = 100 + column; });
    const AttentionCall call(handle, data);
    for_each_solver([&] {
        const TestTensor o(handle, expected.description);
        ASSERT_SUCCESS(call.forward(o, nullptr));
        EXPECT_TRUE(o.matches(exactly(expected), reference::Match::exact));
    });
}

TEST_P(HardAttention, ANanInAQueryStaysInItsRow) {
    AttentionData data(plain);
    data.given.has_gradient = false;
    edit(data.inputs.q, [](double& value, int query, int column) {
        if (query == 5 && column == 3) value = NAN;
    });
    check(data);
}

TEST_P(HardAttention, GradientsRepeatBitForBit) {
    const AttentionData data(biased);
    const AttentionCall call(handle, data);
    const TestTensor o(handle, data.d_o.description);
    const TestTensor lse(handle, reference::packed(miopenFloat, {2, 4, 19}));
    ASSERT_SUCCESS(call.forward(o, &lse));
    const auto gradients = [&] {
        const TestTensor dq(handle, call.q.description);
        const TestTensor dk(handle, call.k.description);
        const TestTensor dv(handle, call.v.description);
        EXPECT_EQ(call.backward(o, lse, dq, dk, dv), miopenStatusSuccess);
        return std::array{dq.read(), dk.read(), dv.read()};
    };
    for_each_solver([&] { EXPECT_TRUE(gradients() == gradients()); });
}

TANDEM_SUITE(Smoke, HardAttention);

}  // namespace
}  // namespace tandem::test

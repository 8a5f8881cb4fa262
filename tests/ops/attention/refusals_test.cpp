// What attention refuses, and that it names the cause.
#include <cmath>

#include "tests/harness/on_device.hpp"

namespace tandem::test {
namespace {

using reference::packed;
using support::DeviceTensor;

class AttentionRefusals : public DeviceTest {
protected:
    DeviceTensor tensor(const reference::Lengths& lengths, miopenDataType_t type = miopenFloat) {
        return {handle, packed(type, lengths)};
    }

    testing::AssertionResult is_refused(std::string_view cause,
                                        miopenStatus_t status = miopenStatusBadParm) {
        return fails_with(status, cause, [&] {
            return tandemAttentionForward(handle, given, q.descriptor, q.data(), k.descriptor,
                                          k.data(), v.descriptor, v.data(), o.descriptor, o.data(),
                                          lse.descriptor, lse.data());
        });
    }

    DeviceTensor q = tensor({2, 4, 3, 8});
    DeviceTensor k = tensor({2, 2, 5, 8});
    DeviceTensor v = tensor({2, 2, 5, 8});
    DeviceTensor o = tensor({2, 4, 3, 8});
    DeviceTensor lse = tensor({2, 4, 3});
    tandemAttentionOptions_t options{.scale = 1};
    const tandemAttentionOptions_t* given = &options;
};

TEST_P(AttentionRefusals, Lengths) {
    lse = tensor({2, 4, 5});
    EXPECT_TRUE(is_refused("lse must be fp32 with the lengths 2x4x3"));
    o = tensor({2, 4, 3, 7});
    EXPECT_TRUE(is_refused("o has the lengths 2x4x3x7"));
    k = tensor({2, 2, 6, 8});
    EXPECT_TRUE(is_refused("k has the lengths 2x2x6x8"));
    v = tensor({2, 3, 5, 8});
    EXPECT_TRUE(is_refused("the 3 heads of v do not divide the 4 of q"));
    q = tensor({4, 3, 8});
    EXPECT_TRUE(is_refused("must have four axes"));
}

TEST_P(AttentionRefusals, AHeadThatIsTooLarge) {
    q = tensor({2, 4, 3, 513});
    k = tensor({2, 2, 5, 513});
    EXPECT_TRUE(is_refused("at most 512", miopenStatusNotImplemented));
}

TEST_P(AttentionRefusals, Types) {
    v = tensor({2, 2, 5, 8}, miopenHalf);
    EXPECT_TRUE(is_refused("q is fp32, but v is fp16"));
    q = tensor({2, 4, 3, 8}, miopenDouble);
    EXPECT_TRUE(is_refused("there is no fp64 attention", miopenStatusNotImplemented));
}

TEST_P(AttentionRefusals, Options) {
    options.dropout = 0.5;
    EXPECT_TRUE(is_refused("dropout needs a seed"));
    options.dropout = 1.5;
    EXPECT_TRUE(is_refused("no probability"));
    options.causal = static_cast<tandemCausal_t>(3);
    EXPECT_TRUE(is_refused("causal is 3"));
    options.scale = NAN;
    EXPECT_TRUE(is_refused("the scale is nan"));
    given = nullptr;
    EXPECT_TRUE(is_refused("options is null"));
}

TEST_P(AttentionRefusals, OptionalTensors) {
    const DeviceTensor lengths = tensor({3}, miopenInt32);
    options.keyLengthsDesc = lengths.descriptor;
    EXPECT_TRUE(is_refused("keyLengths is null"));
    options.keyLengths = lengths.data();
    EXPECT_TRUE(is_refused("keyLengths must be int32 with the length 2"));
    for (const auto& [bias, cause] :
         {std::pair{tensor({5, 3}), "does not broadcast to the scores (2x4x3x5)"},
          {tensor({3, 5}, miopenHalf), "the bias is fp16"}}) {
        options.biasDesc = bias.descriptor;
        options.bias = bias.data();
        EXPECT_TRUE(is_refused(cause));
    }
}

TEST_P(AttentionRefusals, WorkingInPlace) {
    o = q;
    EXPECT_TRUE(is_refused("o overlaps q"));
}

TEST_P(AttentionRefusals, AGradientWithoutItsLogSumExp) {
    EXPECT_TRUE(fails_with(miopenStatusBadParm, "lseDesc is null", [&] {
        return tandemAttentionBackward(handle, given, q.descriptor, q.data(), k.descriptor,
                                       k.data(), v.descriptor, v.data(), o.descriptor, o.data(),
                                       nullptr, nullptr, o.descriptor, o.data(), q.descriptor,
                                       q.data(), k.descriptor, k.data(), v.descriptor, v.data());
    }));
}

TANDEM_SUITE(Smoke, AttentionRefusals);

}  // namespace
}  // namespace tandem::test

// Bad input is refused with a message that names the cause, and c stays as it was.
#include <functional>

#include "tests/ops/matmul/matmul_cases.hpp"

namespace tandem::test {
namespace {

using Arguments = MatmulArguments;

class MatmulRefusals : public DeviceTest {
protected:
    void expect_refusal(std::string_view cause, const std::function<void(Arguments&)>& spoil,
                        miopenStatus_t status = miopenStatusBadParm) const {
        Arguments arguments = trial.arguments();
        spoil(arguments);
        EXPECT_TRUE(fails_with(status, cause, [&] { return arguments.call(); }));
        EXPECT_TRUE(trial.c().is_unchanged()) << cause;
    }

    void expect_refusal(std::string_view cause, miopenTensorDescriptor_t Arguments::* descriptor,
                        const Lengths& lengths, miopenDataType_t type = miopenFloat) const {
        const support::TensorDescriptor other(reference::packed(type, lengths));
        expect_refusal(cause, [&](Arguments& call) { call.*descriptor = other; });
    }

    const MatmulTrial trial{
        handle, {.a = {2, 4, 4}, .b = {4, 4}, .bias = {4}, .residual = Residual::separate}};
};

TEST_P(MatmulRefusals, NameTheNullArgument) {
    expect_refusal("handle is null", [](Arguments& call) { call.handle = nullptr; });
    expect_refusal("alpha is null", [](Arguments& call) { call.alpha = nullptr; });
    expect_refusal("beta is null", [](Arguments& call) { call.beta = nullptr; });
    expect_refusal(" a is null", [](Arguments& call) { call.a = nullptr; });
    expect_refusal(" b is null", [](Arguments& call) { call.b = nullptr; });
    expect_refusal(" c is null", [](Arguments& call) { call.c = nullptr; });
    expect_refusal("bias is null", [](Arguments& call) { call.bias = nullptr; });
    expect_refusal("residual is null", [](Arguments& call) { call.residual = nullptr; });
    expect_refusal("aDesc is null", [](Arguments& call) { call.a_descriptor = nullptr; });
    expect_refusal("bDesc is null", [](Arguments& call) { call.b_descriptor = nullptr; });
    expect_refusal("cDesc is null", [](Arguments& call) { call.c_descriptor = nullptr; });
    expect_refusal("biasDesc is null", [](Arguments& call) { call.bias_descriptor = nullptr; });
    expect_refusal("residualDesc is null",
                   [](Arguments& call) { call.residual_descriptor = nullptr; });
}

TEST_P(MatmulRefusals, NameTheLengthsThatDisagree) {
    expect_refusal("at least two axes", &Arguments::b_descriptor, {4});
    expect_refusal("has 4 columns, but b (3x4) has 3 rows", &Arguments::b_descriptor, {3, 4});
    expect_refusal("give matrices of 4x4", &Arguments::c_descriptor, {2, 4, 3});
    expect_refusal("the batch of a (2x4x4) does not broadcast", &Arguments::c_descriptor, {4, 4});
    expect_refusal("the batch of b (3x4x4) does not broadcast", &Arguments::b_descriptor,
                   {3, 4, 4});
    expect_refusal("the bias (1x1x3) does not fit", &Arguments::bias_descriptor, {3});
    expect_refusal("the residual (2x1x4x4) does not fit", &Arguments::residual_descriptor,
                   {2, 1, 4, 4});
}

TEST_P(MatmulRefusals, NameTheTypesThatDisagree) {
    expect_refusal("a is fp32, but b is fp16", &Arguments::b_descriptor, {4, 4}, miopenHalf);
    expect_refusal("c cannot be int32", &Arguments::c_descriptor, {2, 4, 4}, miopenInt32);
    expect_refusal("the bias is int8", &Arguments::bias_descriptor, {4}, miopenInt8);

    const support::TensorDescriptor integers(reference::packed(miopenInt32, {4, 4}));
    expect_refusal(
        "there is no int32 matmul",
        [&](Arguments& call) { call.a_descriptor = call.b_descriptor = integers; },
        miopenStatusNotImplemented);
}

TEST_P(MatmulRefusals, CoverAnInt8SumThatCouldOverflow) {
    const support::TensorDescriptor a(reference::packed(miopenInt8, {4, 1 << 17}));
    const support::TensorDescriptor b(reference::packed(miopenInt8, {1 << 17, 4}));
    const auto lengthen = [&](Arguments& call) {
        call.a_descriptor = a;
        call.b_descriptor = b;
    };
    expect_refusal("can overflow int32", lengthen, miopenStatusNotImplemented);
}

TEST_P(MatmulRefusals, CoverAnOutputThatOverlaps) {
    expect_refusal("overlap", [](Arguments& call) { call.a = call.c; });
    expect_refusal("overlap", [](Arguments& call) { call.b = call.c; });
    expect_refusal("c has the buffer of bias", [](Arguments& call) { call.bias = call.c; });

    const support::TensorDescriptor transposed({miopenFloat, {2, 4, 4}, {16, 1, 4}});
    expect_refusal("c has the buffer of residual", [&](Arguments& call) {
        call.residual = call.c;
        call.residual_descriptor = transposed;
    });
    const support::TensorDescriptor folded({miopenFloat, {2, 4, 4}, {16, 2, 1}});
    expect_refusal("overlap", [&](Arguments& call) { call.c_descriptor = folded; });
}

TANDEM_SUITE(Smoke, MatmulRefusals);

}  // namespace
}  // namespace tandem::test

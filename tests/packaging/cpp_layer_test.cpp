// tandem/tandem.hpp: what it computes, and the mistakes that it catches before a device sees them.

#include <tandem/tandem.hpp>

#include "tests/harness/on_device.hpp"
#include "tests/harness/precision.hpp"

namespace tandem::test {
namespace {

class CppLayer : public DeviceTest {
protected:
    template <class Element>
    Tensor row(miopenDataType_t type, const std::vector<Element>& values) {
        Tensor tensor(handle, type, {1, 1, 1, static_cast<int>(values.size())});
        tensor.write(values);
        return tensor;
    }

    Tensor row(const std::vector<float>& values) { return row(miopenFloat, values); }
};

std::string refusal(const std::function<void()>& call) {
    try {
        call();
        return "nothing was thrown";
    } catch (const Error& error) {
        EXPECT_EQ(error.status(), miopenStatusBadParm);
        return error.what();
    }
}

TEST_P(CppLayer, ConvolvesWithItsGeometry) {
    SKIP_UNLESS_COMPUTES_IN(handle, miopenDouble);
    const Convolution convolution({.pads = {0, 1}, .strides = {1, 2}, .dilations = {1, 2}});
    const Tensor x = row<double>(miopenDouble, {1, 2, 3, 4, 5});
    const Tensor w = row<double>(miopenDouble, {1, 10});
    const Tensor y(handle, miopenDouble, convolution.output_lengths(x, w));
    convolution.forward(x, w, y);
    EXPECT_EQ(y.read<double>(), (std::vector<double>{20, 42, 4}));
}

TEST_P(CppLayer, GivesBothGradients) {
    const Convolution convolution({});
    const Tensor dy = row({1, 10});
    const Tensor dx(handle, miopenFloat, {1, 1, 1, 3});
    const Tensor dw(handle, miopenFloat, {1, 1, 1, 2});
    convolution.backward_data(dy, row({2, 3}), dx);
    convolution.backward_weights(dy, row({4, 5, 6}), dw);
    EXPECT_EQ(dx.read<float>(), (std::vector<float>{2, 23, 30}));
    EXPECT_EQ(dw.read<float>(), (std::vector<float>{54, 65}));
}

TEST_P(CppLayer, FusesABiasAResidualAndAnActivation) {
    const Tensor residual = row({0, 100, 1});
    const Tensor y(handle, miopenFloat, residual.lengths());
    Convolution({}).forward(row({1, 2, 3}), row({2}), row({-4}), {miopenActivationCLIPPEDRELU, 50},
                            y, &residual);
    EXPECT_EQ(y.read<float>(), (std::vector<float>{0, 50, 3}));
}

TEST_P(CppLayer, TakesAnActivationsUsualFormOrAsksForItsParameters) {
    const Tensor y(handle, miopenFloat, {1, 1, 1, 1});
    Convolution({}).forward(row({1}), row({2}), row({-1}), miopenActivationTANH, y);
    EXPECT_NEAR(y.read<float>()[0], 0.761594F, 1e-5F);
    EXPECT_EQ(refusal([] { Activation{miopenActivationCLAMP}; }),
              "this activation needs its parameters");
}

TEST_P(CppLayer, RefusesTensorsOfAnotherHandle) {
    const Handle other(handle.device().name);
    const Tensor y(other, miopenFloat, {1, 1, 1, 1});
    EXPECT_EQ(refusal([&] { Convolution({}).forward(row({1}), row({2}), y); }),
              "the tensors belong to different handles");
}

TEST_P(CppLayer, DescribesALayout) {
    const Tensor tensor(handle, miopenHalf, {2, 3, 4, 5}, miopenTensorNHWC);
    std::vector<int> strides(tensor.rank());
    check(miopenGetTensorDescriptor(tensor, nullptr, nullptr, strides.data()));
    EXPECT_EQ(strides, (std::vector{60, 1, 15, 3}));
    EXPECT_EQ(tensor.read<std::uint16_t>().size(), 120U);
}

TEST_P(CppLayer, RefusesValuesThatDoNotFitAndKeepsTheOld) {
    const Tensor tensor = row({1, 2});
    EXPECT_EQ(refusal([&] { tensor.write(std::vector<float>(3)); }),
              "3 values were given for a tensor of 2");
    const std::string wrong_type = "the values are not of the tensor's element type";
    EXPECT_EQ(refusal([&] { tensor.write(std::vector<double>(2)); }), wrong_type);
    EXPECT_EQ(refusal([&] { tensor.write(std::vector<int>(2)); }), wrong_type);
    EXPECT_EQ(refusal([&] { tensor.buffer().write(std::vector<std::byte>(4), 5); }),
              "4 bytes at offset 5 do not fit a buffer of 8");
    EXPECT_EQ(tensor.read<float>(), (std::vector<float>{1, 2}));
}

TEST_P(CppLayer, ThrowsTheCauseOfAFailure) {
    EXPECT_NE(refusal([] { Handle("metal:0"); }).find("metal:0"), std::string::npos);
    EXPECT_EQ(refusal([] { Convolution({.strides = {1}}); }),
              "pads, strides and dilations differ in number");
}

TANDEM_SUITE(Smoke, CppLayer);

}  // namespace
}  // namespace tandem::test

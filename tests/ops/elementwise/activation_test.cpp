// The activations, forward and backward.
#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "tests/harness/each_hardship.hpp"
#include "tests/harness/on_device.hpp"
#include "tests/harness/precision.hpp"
#include "tests/harness/test_tensor.hpp"

namespace tandem::test {
namespace {

using reference::Activation;
using reference::Description;
using reference::HostTensor;
using reference::packed;

constexpr float one = 1;
constexpr float zero = 0;

constexpr std::array activations{
    Activation{miopenActivationPASTHRU},
    Activation{miopenActivationLOGISTIC},
    Activation{miopenActivationTANH, 0.75, 1.5},
    Activation{miopenActivationRELU},
    Activation{miopenActivationSOFTRELU},
    Activation{miopenActivationABS},
    Activation{miopenActivationPOWER, 0.5, 0.75, 1.5},
    Activation{miopenActivationCLIPPEDRELU, 2},
    Activation{miopenActivationLEAKYRELU, 0.125},
    Activation{miopenActivationELU, 1.25},
    Activation{miopenActivationCLAMP, -1, 2},
    Activation{tandemActivationGELU},
    Activation{tandemActivationGELUTanh},
    Activation{tandemActivationSiLU},
    Activation{tandemActivationHardSwish},
};
constexpr std::array types{miopenFloat, miopenHalf, miopenBFloat16, miopenDouble};

/// Reals, among them the places where some function has a corner.
HostTensor arguments(const Description& description) {
    HostTensor x = reference::random_reals(description, 1, -4, 4);
    std::ranges::copy(std::array{0, -1, 2, -3, 3}, x.values.begin());
    return x;
}

class Activations : public DeviceTest {
protected:
    void check_forward(const Activation& activation, const Description& in,
                       const Description& out) {
        check_forward(activation, arguments(in), out);
    }

    void check_forward(const Activation& activation, const HostTensor& values,
                       const Description& out) {
        const TestTensor x(handle, values, Placement::aligned, 1);
        const TestTensor y(handle, out, Placement::aligned, 2);
        ASSERT_SUCCESS(forward(activation, x, y));
        reference::Expected expected = exactly(values);
        activate(expected, activation);
        EXPECT_TRUE(y.matches(expected)) << "mode " << activation.mode << ", type " << out.type;
    }

    void check_backward(const Activation& activation, const Description& in,
                        const Description& out) {
        check_backward(activation, arguments(in), reference::random_reals(in, 2), out);
    }

    void check_backward(const Activation& activation, const HostTensor& values,
                        const HostTensor& gradient, const Description& out) {
        const TestTensor x(handle, values, Placement::aligned, 1);
        reference::Expected result = exactly(x.values());
        activate(result, activation);
        const TestTensor y(handle, result.tensor, Placement::aligned, 2);
        const TestTensor dy(handle, gradient, Placement::aligned, 3);
        const TestTensor dx(handle, out, Placement::aligned, 4);
        ASSERT_SUCCESS(miopenActivationBackward(
            handle, support::ActivationDescriptor(activation), &one, y.descriptor, y.data(),
            dy.descriptor, dy.data(), x.descriptor, x.data(), &zero, dx.descriptor, dx.data()));
        EXPECT_TRUE(
            dx.matches(activation_backward(activation, x.values(), y.values(), dy.values())))
            << "mode " << activation.mode << ", type " << out.type;
    }

    void check_hard_data(const Activation& activation, const Description& data) {
        for_each_hardship([&](const HardValues& hard) {
            for_each_solver([&] { check_forward(activation, hard(data), data); });
            for_each_solver([&] {
                check_backward(activation, hard(data), reference::random_reals(data, 2), data);
                check_backward(activation, arguments(data), hard(data), data);
            });
        });
    }

    miopenStatus_t forward(const Activation& activation, const TestTensor& x, const TestTensor& y,
                           float alpha = 1) {
        return miopenActivationForward(handle, support::ActivationDescriptor(activation), &alpha,
                                       x.descriptor, x.data(), &zero, y.descriptor, y.data());
    }
};

TEST_P(Activations, EveryModeAndTypeBetweenStridedTensors) {
    for (const miopenDataType_t type : usable(handle, types)) {
        const Description gapped{type, {2, 3, 4, 5}, {100, 30, 7, 1}};
        const Description last = packed(type, gapped.lengths, miopenTensorNHWC);
        for (const Activation& activation : activations) {
            check_forward(activation, gapped, last);
            check_backward(activation, last, gapped);
        }
    }
}

TEST_P(Activations, EverySolver) {
    const Description halves = packed(miopenHalf, {2, 8, 33, 35});
    for_each_solver([&] { check_forward(activations[miopenActivationELU], halves, halves); });
    const Description floats = packed(miopenFloat, {3, 4, 15, 14, 7});
    for_each_solver([&] { check_backward(activations[miopenActivationTANH], floats, floats); });
}

TEST_P(Activations, HardData) {
    for (const miopenDataType_t type : {miopenFloat, miopenHalf}) {
        for (const Activation& activation : activations)
            check_hard_data(activation, packed(type, {3, 7}));
    }
}

TEST_P(Activations, GeluAndSiluKeepTheirRelativeAccuracyInTheTails) {
    for (const miopenDataType_t type : usable(handle, std::array{miopenFloat, miopenDouble})) {
        const Description data = packed(type, {4000});
        for (const auto& [mode, reach] : {std::pair{tandemActivationGELU, 15},
                                          {tandemActivationGELUTanh, 12},
                                          {tandemActivationSiLU, 110}}) {
            const HostTensor x = reference::random_reals(data, 1, -reach, reach);
            check_forward({mode}, x, data);
            check_backward({mode}, x, reference::random_reals(data, 2), data);
        }
    }
}

TEST_P(Activations, ThePowersGradientSurvivesAResultThatFp16CannotHold) {
    const Description data = packed(miopenHalf, {2});
    const TestTensor x(handle, HostTensor{data, {300, 0x1p-13}});
    const TestTensor y(handle, data);
    const TestTensor dy(handle, HostTensor{data, {1, 1}});
    const Activation square{miopenActivationPOWER, 0, 1, 2};
    ASSERT_SUCCESS(forward(square, x, y));
    ASSERT_SUCCESS(miopenActivationBackward(
        handle, support::ActivationDescriptor(square), &one, y.descriptor, y.data(), dy.descriptor,
        dy.data(), x.descriptor, x.data(), &zero, dy.descriptor, dy.data()));
    EXPECT_EQ(dy.values().values, (std::vector<double>{600, 0x1p-12}));
}

TEST_P(Activations, SoftReluDoesNotOverflowAndReluKeepsNaN) {
    const TestTensor x(handle, HostTensor{packed(miopenFloat, {3}), {1000, -1000, std::nan("")}});
    ASSERT_SUCCESS(forward({miopenActivationSOFTRELU}, x, x));
    ASSERT_SUCCESS(forward({miopenActivationRELU}, x, x));
    const std::vector<double> y = x.values().values;
    EXPECT_EQ(y[0], 1000);
    EXPECT_EQ(y[1], 0);
    EXPECT_TRUE(std::isnan(y[2]));
}

TEST_P(Activations, MismatchesNameTheTensorAndWriteNothing) {
    const TestTensor x(handle, arguments(packed(miopenFloat, {2, 3, 4, 5})));
    const auto refuses = [&](const Description& out, float alpha, miopenStatus_t status,
                             std::string_view cause) {
        const TestTensor y(handle, out);
        EXPECT_TRUE(fails_with(status, cause, [&] { return forward({}, x, y, alpha); }));
        EXPECT_TRUE(y.is_unchanged());
    };
    refuses(packed(miopenFloat, {2, 3, 20}), 1, miopenStatusBadParm, "y has the lengths");
    refuses(packed(miopenFloat, {2, 3, 4, 6}), 1, miopenStatusBadParm, "y has the lengths");
    refuses(packed(miopenHalf, {2, 3, 4, 5}), 1, miopenStatusBadParm, "y is fp16");
    refuses(x.description, 2, miopenStatusUnknownError, "alpha and beta");
}

TANDEM_SUITE(Smoke, Activations);

/// Each type has a test of its own, so that shards can share the building of their many programs.
class EveryActivation : public Activations {
protected:
    void check_every_solver(miopenDataType_t type) {
        const Description data = packed(type, {4, 24, 19, 21});
        for (const Activation& activation : activations) {
            for_each_solver([&] { check_forward(activation, data, data); });
            for_each_solver([&] { check_backward(activation, data, data); });
            check_hard_data(activation, data);
        }
    }
};

TEST_P(EveryActivation, Float) {
    check_every_solver(miopenFloat);
}

TEST_P(EveryActivation, Half) {
    check_every_solver(miopenHalf);
}

TEST_P(EveryActivation, BFloat16) {
    check_every_solver(miopenBFloat16);
}

TEST_P(EveryActivation, Double) {
    SKIP_UNLESS_COMPUTES_IN(handle, miopenDouble);
    check_every_solver(miopenDouble);
}

TANDEM_SUITE(Full, EveryActivation);

TEST(ActivationDescriptor, RefusesModesBetweenAndBeyondTheKnown) {
    const support::ActivationDescriptor descriptor({tandemActivationGELU});
    for (const int mode : {11, 999, 1004}) {
        EXPECT_TRUE(fails_with(miopenStatusBadParm, "is not an activation mode", [&] {
            return miopenSetActivationDescriptor(
                descriptor, static_cast<miopenActivationMode_t>(mode), 0, 0, 0);
        }));
    }
}

TEST(ActivationReference, GatedFunctionsAgreeWithTheirUsualFormulas) {
    for (const double x : {-2.3, -0.4, 0.7, 3.1}) {
        const auto at = [&](miopenActivationMode_t mode) {
            return activate(x, Activation{mode}, miopenDouble);
        };
        const double inner = std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x);
        EXPECT_NEAR(at(tandemActivationGELU), x * (1 + std::erf(x / std::sqrt(2))) / 2, 1e-15);
        EXPECT_NEAR(at(tandemActivationGELUTanh), x * (1 + std::tanh(inner)) / 2, 1e-15);
        EXPECT_NEAR(at(tandemActivationSiLU), x * (1 + std::tanh(x / 2)) / 2, 1e-15);
    }
}

TEST(ActivationReference, DerivativesAgreeWithFiniteDifferences) {
    constexpr double step = 1e-6;
    for (const Activation& activation : activations) {
        const auto function = [&](double x) { return activate(x, activation, miopenDouble); };
        for (const double x : {-2.3, -0.4, 0.7, 3.1}) {
            EXPECT_NEAR(derivative(x, function(x), activation, miopenDouble),
                        (function(x + step) - function(x - step)) / (2 * step), 1e-8)
                << "mode " << activation.mode << " at " << x;
        }
    }
}

}  // namespace
}  // namespace tandem::test

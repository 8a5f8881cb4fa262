// What batch norm promises besides its formulas: accuracy on hard data, repeatable bits, and clear
// refusals that write nothing.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "tests/harness/on_device.hpp"
#include "tests/ops/batch_norm/batch_norm_cases.hpp"

namespace tandem::test::batch_norm {
namespace {

using reference::Description;
using reference::filled;
using reference::HostTensor;
using reference::Lengths;
using reference::packed;
using Argument = driver::BatchNormCall::Tensor driver::BatchNormCall::*;

constexpr std::array passes{Function::inference_v2, Function::training_v2, Function::backward_v2};

/// The largest distance of any element from `wanted`, or NaN.
double distance_from(double wanted, const std::vector<double>& values) {
    double largest = 0;
    for (const double value : values) {
        if (std::isnan(value)) return value;
        largest = std::max(largest, std::abs(value - wanted));
    }
    return largest;
}

class BatchNormBehaviour : public DeviceTest {
protected:
    /// Trains on {64,512,1,1}, with a scale of 1 and a bias of 0.5, on two values that alternate.
    void check_alternating(miopenBatchNormMode_t mode, double even, double odd, double variance) {
        HostTensor data = filled(packed(miopenFloat, {64, 512, 1, 1}), even);
        for (std::size_t index = 0; index < data.values.size(); ++index) {
            if (index / 512 % 2 == 1) data.values[index] = odd;
        }
        Trial trial(handle,
                    {.function = Function::training, .lengths = data.lengths(), .mode = mode},
                    data);
        const TestTensor scale(handle, filled(trial.scale.description, 1));
        const TestTensor bias(handle, filled(trial.scale.description, 0.5));
        trial.call.scale.data = scale.data();
        trial.call.bias.data = bias.data();
        trial.call.average_factor = 1;
        for_each_solver([&] {
            ASSERT_SUCCESS(trial.run());
            std::vector<double> y = trial.output.values().values;
            for (std::size_t index = 0; index < y.size(); ++index) {
                y[index] -= index / 512 % 2 == 1 ? variance : -variance;
            }
            EXPECT_LE(distance_from(0.5, y), 1e-3);
            EXPECT_EQ(
                distance_from(static_cast<float>((even + odd) / 2), trial.mean.values().values), 0);
            EXPECT_LE(distance_from(1 / std::sqrt(variance + 1e-5), trial.variance.values().values),
                      1e-3);
            EXPECT_LE(distance_from(variance * 64 / 63, trial.running_variance.values().values),
                      1e-6 * variance);
        });
    }

    /// The variance is 1/3, and the square of the mean is three million times that.
    void check_far_from_zero(const Lengths& lengths, miopenTensorLayout_t layout) {
        const HostTensor data =
            reference::random_reals(packed(miopenFloat, lengths, layout), 1, 999, 1001);
        Trial trial(handle, {.lengths = lengths, .layout = layout}, data);
        const reference::BatchStatistics wanted =
            batch_statistics(data, trial.mean.description, trial.mean.description, 1e-5);
        for_each_solver([&] {
            trial.check();
            const HostTensor mean = trial.mean.values();
            const HostTensor inverse = trial.variance.values();
            for (std::size_t channel = 0; channel < mean.values.size(); ++channel) {
                EXPECT_NEAR(mean.values[channel], wanted.mean.tensor.values[channel], 1.25e-4);
                EXPECT_NEAR(
                    inverse.values[channel] / wanted.inverse_deviation.tensor.values[channel], 1,
                    1e-5);
            }
        });
    }

    void check_repeats(const Case& given, int times) {
        Trial trial(handle, given);
        for_each_solver([&] {
            ASSERT_SUCCESS(trial.run());
            const std::vector<reference::Bytes> first = trial.snapshot();
            for (int time = 1; time < times; ++time) {
                ASSERT_SUCCESS(trial.run());
                ASSERT_TRUE(trial.snapshot() == first) << given.text();
            }
        });
    }

    static void expect_refusal(Trial& trial, miopenStatus_t status, std::string_view cause) {
        EXPECT_TRUE(fails_with(status, cause, [&] { return trial.run(); })) << trial.given.text();
        EXPECT_TRUE(trial.wrote_nothing()) << cause;
    }
};

TEST_P(BatchNormBehaviour, TheVarianceDoesNotCancel) {
    for (const miopenBatchNormMode_t mode : {miopenBNSpatial, miopenBNPerActivation}) {
        check_alternating(mode, 1000.1, 1000.1, 0);
        check_alternating(mode, 4095, 4097, 1);
    }
}

TEST_P(BatchNormBehaviour, TwoMillionValuesFarFromZero) {
    check_far_from_zero({8, 1, 512, 512}, miopenTensorNCHW);
}

TEST_P(BatchNormBehaviour, RepeatsBitForBit) {
    for (const Function function : {Function::training, Function::backward}) {
        check_repeats({function, {9, 2, 86, 86}}, 2);
    }
}

TEST_P(BatchNormBehaviour, OneValueAChannelServesOnlyInference) {
    Trial(handle, {Function::inference, {1, 256, 1, 1}}).check();
    for (const Function function : {Function::training, Function::backward}) {
        Trial trial(handle, {function, {1, 256, 1, 1}});
        expect_refusal(trial, miopenStatusBadParm, "only one value");
    }
}

TEST_P(BatchNormBehaviour, TheStridesOfUnitAxesChangeNothing) {
    for (const Function function : passes) {
        Trial trial(handle, {function, {4, 6, 1, 5}, miopenTensorNHWC});
        ASSERT_SUCCESS(trial.run());
        const std::vector<reference::Bytes> plain = trial.snapshot();
        const support::TensorDescriptor data({miopenFloat, {4, 6, 1, 5}, {30, 1, 999, 6}});
        const support::TensorDescriptor parameter({miopenFloat, {1, 6, 1, 1}, {1, 1, 7, 3}});
        trial.call.x.descriptor = data;
        trial.call.scale.descriptor = trial.call.variance.descriptor = parameter;
        ASSERT_SUCCESS(trial.run());
        EXPECT_TRUE(trial.snapshot() == plain);
    }
}

TEST_P(BatchNormBehaviour, TakesUnalignedPointers) {
    for (const Function function : passes) {
        for (const miopenDataType_t type : {miopenFloat, miopenHalf}) {
            Trial(handle, {.function = function,
                           .lengths = {2, 8, 5, 5},
                           .types = {type},
                           .placement = Placement::unaligned})
                .check();
        }
    }
    Trial(handle, {.lengths = {9, 1, 86, 86}, .placement = Placement::unaligned}).check();
}

TEST_P(BatchNormBehaviour, HalvesAreSummedInFloatAndOverflowToInfinity) {
    Trial trial(handle, {.function = Function::backward_v2,
                         .lengths = {8, 2, 3, 3},
                         .types = {.data = miopenHalf, .affine = miopenHalf}});
    HostTensor large = filled(trial.dy.description, 60000);
    for (std::size_t index = large.values.size() / 2; index < large.values.size(); ++index) {
        if (index / 9 % 2 == 1) large.values[index] = -59968;
    }
    const TestTensor dy(handle, large);
    trial.call.dy.data = dy.data();
    ASSERT_SUCCESS(trial.run());
    EXPECT_EQ(trial.bias_gradient.values().values, (std::vector<double>{HUGE_VAL, 36 * 32}));
}

TEST_P(BatchNormBehaviour, ANullActivationMeansNone) {
    for (const Function function : {Function::inference_activation, Function::training_activation,
                                    Function::backward_activation}) {
        Trial trial(handle, {function, {2, 3, 4, 5}});
        trial.call.activation = nullptr;
        trial.check();
    }
}

TEST_P(BatchNormBehaviour, MismatchesNameTheTensorAndWriteNothing) {
    using Call = driver::BatchNormCall;
    const Lengths lengths{2, 3, 4, 5};
    for (const Function function : passes) {
        Trial trial(handle, {function, lengths});
        const auto refuses = [&](Argument argument, const Description& wrong,
                                 const std::string& cause) {
            const support::TensorDescriptor descriptor(wrong);
            const Call::Tensor right =
                std::exchange(trial.call.*argument, {descriptor, trial.output.data()});
            expect_refusal(trial, miopenStatusBadParm, cause);
            trial.call.*argument = right;
        };
        const std::string output = trial.given.is_backward() ? "dx" : "y";
        refuses(&Call::x, packed(miopenFloat, {2, 3, 20}), "x has 3 axes");
        refuses(&Call::x, packed(miopenInt8, lengths), "x is int8");
        refuses(&Call::output, packed(miopenFloat, {2, 3, 4, 5, 1}), output + " has the lengths");
        refuses(&Call::output, packed(miopenFloat, {2, 3, 5, 4}), output + " has the lengths");
        refuses(&Call::scale, packed(miopenFloat, {1, 4, 1, 1}), "the scale has the lengths");
        refuses(&Call::bias, packed(miopenFloat, {1, 3, 1, 1, 1}), "the bias has the lengths");
        refuses(&Call::mean, packed(miopenInt32, {1, 3, 1, 1}), "the mean is int32");
        refuses(&Call::variance, packed(miopenFloat, {1, 3, 4, 5}), "the variance has the lengths");
        if (trial.given.is_backward()) {
            refuses(&Call::dy, packed(miopenFloat, {1, 3, 4, 5}), "dy has the lengths");
        } else {
            refuses(&Call::output, packed(miopenHalf, lengths), "y is fp16");
        }

        trial.call.scale.data = nullptr;
        expect_refusal(trial, miopenStatusBadParm, "bnScale is null");
        trial.call.beta = 1;
        const bool is_training = function == Function::training_v2;
        expect_refusal(
            trial, is_training ? miopenStatusUnknownError : miopenStatusBadParm,
            trial.given.is_backward() ? "alphaDataDiff and betaDataDiff" : "alpha and beta");
    }
}

TANDEM_SUITE(Smoke, BatchNormBehaviour);

class LargeBatchNorm : public BatchNormBehaviour {};

TEST_P(LargeBatchNorm, MillionsOfValuesFarFromZero) {
    check_far_from_zero({32, 2, 512, 512}, miopenTensorNCHW);
    check_far_from_zero({16, 8, 512, 512}, miopenTensorNHWC);
}

TEST_P(LargeBatchNorm, RepeatsBitForBit) {
    for (const Function function : {Function::training, Function::backward}) {
        check_repeats({function, {32, 64, 28, 28}, miopenTensorNHWC, {miopenHalf}}, 20);
        check_repeats({function, {32, 16, 56, 56}}, 20);
    }
}

TANDEM_SUITE(Full, LargeBatchNorm);

TEST(BatchNormDescriptor, IsDerivedAsPackedFloats) {
    const support::TensorDescriptor x(packed(miopenHalf, {2, 3, 4, 5, 6}, miopenTensorNDHWC));
    const support::TensorDescriptor derived;
    using Axes = std::array<int, 5>;
    for (const auto& [mode, wanted] : {std::pair{miopenBNSpatial, Axes{1, 3, 1, 1, 1}},
                                       {miopenBNPerActivation, Axes{1, 3, 4, 5, 6}}}) {
        ASSERT_SUCCESS(miopenDeriveBNTensorDescriptor(derived, x, mode));
        miopenDataType_t type{};
        Axes lengths{};
        Axes strides{};
        ASSERT_SUCCESS(miopenGetTensorDescriptor(derived, &type, lengths.data(), strides.data()));
        EXPECT_EQ(type, miopenFloat);
        EXPECT_EQ(lengths, wanted);
        EXPECT_EQ(strides[1], wanted[2] * wanted[3] * wanted[4]);
    }
}

/// The loss is the sum of y * dy, whose gradient with respect to y is dy.
void check_finite_differences(miopenBatchNormMode_t mode, const reference::Activation& activation) {
    const Description data = packed(miopenDouble, {4, 2, 3, 2});
    const Description parameter =
        packed(miopenDouble, reference::batch_norm_lengths(mode, data.lengths));
    HostTensor x = reference::random_reals(data, 1);
    const HostTensor dy = reference::random_reals(data, 2);
    reference::BatchNorm layer{reference::random_reals(parameter, 3),
                               reference::random_reals(parameter, 4),
                               {},
                               activation};
    const auto loss = [&] {
        const reference::BatchStatistics batch = batch_statistics(x, parameter, parameter, 1e-3);
        layer.statistics = {batch.mean, batch.inverse_deviation};
        const std::vector<double> y = batch_norm_forward(layer, x).tensor.values;
        return std::inner_product(y.begin(), y.end(), dy.values.begin(), 0.0);
    };
    loss();
    const reference::BatchNormGradients gradients = batch_norm_backward(layer, x, dy);
    constexpr double step = 1e-6;
    for (const auto& [input, gradient] : {std::pair{&x, &gradients.dx},
                                          {&layer.scale, &gradients.scale},
                                          {&layer.bias, &gradients.bias}}) {
        for (std::size_t index = 0; index < input->values.size(); ++index) {
            double& value = input->values[index];
            const double centre = std::exchange(value, value + step);
            const double above = loss();
            value = centre - step;
            EXPECT_NEAR(gradient->tensor.values[index], (above - loss()) / (2 * step), 1e-7);
            value = centre;
        }
    }
}

TEST(BatchNormReference, BackwardAgreesWithFiniteDifferences) {
    for (const miopenBatchNormMode_t mode : {miopenBNSpatial, miopenBNPerActivation}) {
        check_finite_differences(mode, {});
        check_finite_differences(mode, {miopenActivationRELU});
        check_finite_differences(mode, {miopenActivationCLIPPEDRELU, 0.75});
        check_finite_differences(mode, {miopenActivationCLAMP, -0.5, 0.5});
    }
}

}  // namespace
}  // namespace tandem::test::batch_norm

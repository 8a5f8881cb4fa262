// Batch norm with a residual: each solver's paths, in place, and what is refused.
#include "tests/harness/on_device.hpp"
#include "tests/ops/batch_norm/batch_norm_cases.hpp"

namespace tandem::test::batch_norm {
namespace {

constexpr reference::Activation relu{miopenActivationRELU};

class BatchNormResidual : public DeviceTest {
protected:
    void check_both_passes(Case given) {
        for (const Function function : {Function::training_add, Function::backward_add}) {
            given.function = function;
            Trial trial(handle, given);
            for_each_solver([&] { trial.check(); });
        }
    }
};

TEST_P(BatchNormResidual, ChannelsLastInParts) {
    check_both_passes({.lengths = {3, 24, 29, 31},
                       .layout = miopenTensorNHWC,
                       .types = {miopenHalf},
                       .activation = relu,
                       .in_place = true});
}

TEST_P(BatchNormResidual, ChannelsFirstInOneLaunch) {
    check_both_passes({.lengths = {3, 130, 7, 7},
                       .types = {miopenBFloat16},
                       .activation = {tandemActivationSiLU},
                       .has_statistics = false});
}

TEST_P(BatchNormResidual, ItsGradientMayReplaceDy) {
    Trial trial(handle, {.function = Function::backward_add,
                         .lengths = {3, 24, 29, 31},
                         .layout = miopenTensorNHWC,
                         .types = {miopenHalf},
                         .activation = relu});
    const auto apart = trial.call.residual_gradient;
    for_each_solver([&] {
        trial.call.residual_gradient = apart;
        ASSERT_SUCCESS(trial.run());
        const reference::Bytes dx = trial.output.read();
        const reference::Bytes dresidual = trial.residual_gradient.read();
        trial.call.residual_gradient = trial.call.dy;
        ASSERT_SUCCESS(trial.run());
        EXPECT_TRUE(trial.output.read() == dx);
        EXPECT_TRUE(trial.dy.read() == dresidual);
    });
}

TEST_P(BatchNormResidual, AMaskStandsForIt) {
    for (Case given :
         {Case{.lengths = {3, 24, 29, 31}, .layout = miopenTensorNHWC, .types = {miopenHalf}},
          Case{.lengths = {3, 21, 17, 18}}}) {
        given.activation = relu;
        given.function = Function::training_add;
        Trial forward(handle, given);
        const std::size_t elements = forward.x.values().values.size();
        const std::size_t bytes = (elements + 7) / 8;
        const GuardedBuffer mask(handle, bytes);
        forward.call.mask = mask.data();
        for_each_solver([&] {
            mask.reset();
            forward.check();
            const reference::Bytes y = forward.output.read();
            const std::size_t size = y.size() / elements;
            reference::Bytes expected(bytes);
            for (std::size_t index = 0; index < y.size(); ++index) {
                const std::size_t element = index / size;
                if (y[index] != std::byte{}) expected[element / 8] |= std::byte{1} << element % 8;
            }
            EXPECT_TRUE(mask.read() == expected);
        });

        // Without saved statistics the trial takes x's own, as the forward pass did.
        given.function = Function::backward_add;
        given.has_statistics = false;
        Trial backward(handle, given);
        backward.call.residual = {};
        backward.call.mask = mask.data();
        for_each_solver([&] { backward.check(); });
    }
}

TEST_P(BatchNormResidual, RefusesWhatItCouldNotCompute) {
    Trial trial(handle, {.function = Function::backward_add, .lengths = {2, 3, 4, 5}});
    const driver::BatchNormCall valid = trial.call;
    const auto is_refused = [&](std::string_view cause) {
        EXPECT_TRUE(fails_with(miopenStatusBadParm, cause, [&] { return trial.run(); }));
        EXPECT_TRUE(trial.wrote_nothing());
        trial.call = valid;
    };
    trial.call.residual.data = nullptr;
    is_refused("residual is null");
    trial.call.residual = trial.call.scale;
    is_refused("residual must have the type, lengths and strides of x");
    trial.call.residual_gradient = trial.call.x;
    is_refused("residual gradient");
    trial.call.mask = trial.residual.data();
    is_refused("a mask needs ReLU");
}

TANDEM_SUITE(Smoke, BatchNormResidual);

}  // namespace
}  // namespace tandem::test::batch_norm

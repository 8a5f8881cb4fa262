// The optimisers.
#include "reference/misc.hpp"
#include "reference/number_format.hpp"
#include "tests/ops/misc/small_operator.hpp"

namespace tandem::test {
namespace {

using reference::Adam;

/// A tensor's two arguments, which are null if it is left out.
#define OPTIONAL(tensor)                                   \
    (tensor) != nullptr ? +(tensor)->descriptor : nullptr, \
        (tensor) != nullptr ? (tensor)->data() : nullptr

using State = reference::AdamState<const TestTensor*>;

struct Step {
    Adam adam;
    State in{};
    const TestTensor* gradient = nullptr;
    State out{};  ///< Empty for a call in place.
    const TestTensor* half = nullptr;
    const TestTensor* step = nullptr;
    const TestTensor* step_out = nullptr;
    const TestTensor* scale = nullptr;
    const TestTensor* found_inf = nullptr;

    [[nodiscard]] miopenStatus_t take(miopenHandle_t handle) const {
        const bool adamw = adam.kind == Adam::Kind::adamw;
        const unsigned host_step = step != nullptr ? 1000 : adam.step;
        if (adam.kind == Adam::Kind::transformers && out.parameter == nullptr) {
            return miopenTransformersAdamW(
                handle, OPTIONAL(in.parameter), OPTIONAL(gradient), OPTIONAL(in.mean),
                OPTIONAL(in.square), OPTIONAL(step), host_step, adam.rate, adam.beta1, adam.beta2,
                adam.decay, adam.epsilon, adam.correct_bias, OPTIONAL(scale), OPTIONAL(found_inf));
        }
        if (adam.kind == Adam::Kind::transformers) {
            return miopenTransformersAdamWWithOutput(
                handle, OPTIONAL(in.parameter), OPTIONAL(out.parameter), OPTIONAL(half),
                OPTIONAL(gradient), OPTIONAL(in.mean), OPTIONAL(out.mean), OPTIONAL(in.square),
                OPTIONAL(out.square), OPTIONAL(step), OPTIONAL(step_out), host_step, adam.rate,
                adam.beta1, adam.beta2, adam.decay, adam.epsilon, adam.step_size, adam.correct_bias,
                OPTIONAL(scale), OPTIONAL(found_inf));
        }
        if (out.parameter == nullptr) {
            return miopenFusedAdam(handle, OPTIONAL(in.parameter), OPTIONAL(gradient),
                                   OPTIONAL(in.mean), OPTIONAL(in.square), OPTIONAL(in.most_square),
                                   OPTIONAL(step), host_step, adam.rate, adam.beta1, adam.beta2,
                                   adam.decay, adam.epsilon, adam.amsgrad, adam.maximize, adamw,
                                   OPTIONAL(scale), OPTIONAL(found_inf));
        }
        return miopenFusedAdamWithOutput(
            handle, OPTIONAL(in.parameter), OPTIONAL(out.parameter), OPTIONAL(half),
            OPTIONAL(gradient), OPTIONAL(in.mean), OPTIONAL(out.mean), OPTIONAL(in.square),
            OPTIONAL(out.square), OPTIONAL(in.most_square), OPTIONAL(out.most_square),
            OPTIONAL(step), OPTIONAL(step_out), host_step, adam.rate, adam.beta1, adam.beta2,
            adam.decay, adam.epsilon, adam.amsgrad, adam.maximize, adamw, OPTIONAL(scale),
            OPTIONAL(found_inf));
    }

    /// The inputs must still hold their first values.
    [[nodiscard]] std::vector<Output> outputs() const {
        const auto next = adam_step(adam,
                                    {in.parameter->values(), in.mean->values(), in.square->values(),
                                     adam.amsgrad ? in.most_square->values() : HostTensor{}},
                                    gradient->values());
        const State& written = out.parameter != nullptr ? out : in;
        std::vector<Output> all{{written.parameter, next.parameter},
                                {written.mean, next.mean},
                                {written.square, next.square}};
        if (adam.amsgrad) all.push_back({written.most_square, next.most_square});
        return all;
    }
};

/// A large rate and decay, so that a step shows in 16 bits.
Adam vigorous(Adam::Kind kind) {
    return {.kind = kind, .rate = 0.25, .decay = 0.5, .step = 3};
}

class Optimisers : public OnShapes {
protected:
    State random_state() {
        return {&on_device(random(lengths)), &on_device(random(lengths)),
                &on_device(random(lengths, 0.1, 1)), &on_device(random(lengths, 0.1, 1))};
    }

    State empty_state() {
        const auto output = [&] { return &on_device(output_like(lengths)); };
        return {output(), output(), output(), output()};
    }

    void check_step(const Step& step) {
        check(step.outputs(), [&] { return step.take(handle); });
    }
};

TEST_P(Optimisers, InPlace) {
    for (const auto kind : {Adam::Kind::adam, Adam::Kind::adamw, Adam::Kind::transformers}) {
        const auto check_gradient = [&](const HostTensor& gradient) {
            check_step({vigorous(kind), random_state(), &on_device(gradient)});
        };
        for_each_input(lengths, check_gradient, Role::gradient);
    }
}

TEST_P(Optimisers, WithOutputsAndEachOption) {
    std::vector options(4, vigorous(Adam::Kind::transformers));
    options[0].correct_bias = false;
    options[1].step_size = 0.125;
    options[2] = vigorous(Adam::Kind::adam);
    options[2].maximize = true;
    options[3] = vigorous(Adam::Kind::adamw);
    options[3].amsgrad = true;
    for (const Adam& adam : options)
        check_step({adam, random_state(), &on_device(random(lengths)), empty_state()});
}

TANDEM_CASES(Smoke, Optimisers, smoke_shapes());
TANDEM_CASES(Full, Optimisers, full_shapes());

class OptimiserCalls : public WithTensors<DeviceTest> {
protected:
    const TestTensor* random(const Lengths& lengths, miopenDataType_t type = miopenFloat) {
        return &on_device(reference::random_reals(packed(type, lengths), ++seed_, 0.1, 1));
    }

    Step usual(Adam::Kind kind = Adam::Kind::adam) {
        return {vigorous(kind), {random({12}), random({12}), random({12})}, random({12})};
    }

    Step mixed(Adam::Kind kind, miopenDataType_t scale_type) {
        Step step = usual(kind);
        step.adam.gradient_scale = 3;
        step.gradient = random({12}, miopenHalf);
        step.out = {random({12}), random({12}), random({12})};
        step.half = random({12}, miopenHalf);
        step.step = &holding({2}, miopenInt32);
        step.step_out = &holding({0}, miopenInt32);
        step.scale = &holding({3}, scale_type);
        return step;
    }

    static void expect_rounded_parameters(const Step& step) {
        std::vector<double> rounded = step.out.parameter->values().values;
        for (double& value : rounded) value = reference::round_to(miopenHalf, value);
        EXPECT_EQ(step.half->values().values, rounded);
    }

private:
    std::uint64_t seed_ = 0;
};

TEST_P(OptimiserCalls, MixedPrecisionUnscalesAndCountsItsSteps) {
    for (const miopenDataType_t type : {miopenInt32, miopenFloat}) {
        Step step = mixed(type == miopenFloat ? Adam::Kind::transformers : Adam::Kind::adamw, type);
        // Of an integer, only the first byte counts.
        step.found_inf = &holding({type == miopenFloat ? 0.0 : 256}, type);
        check(step.outputs(), [&] { return step.take(handle); });
        EXPECT_EQ(step.step_out->values().values[0], 3);
        expect_rounded_parameters(step);
    }
    Step step = usual();
    step.step = &holding({2}, miopenInt32);
    std::vector<Output> outputs = step.outputs();
    outputs.push_back({step.step, exactly(HostTensor{step.step->description, {3}})});
    check(outputs, [&] { return step.take(handle); });
}

TEST_P(OptimiserCalls, AnOverflowMakesEachOutputACopy) {
    for (const miopenDataType_t type : {miopenInt32, miopenFloat}) {
        Step step = mixed(Adam::Kind::adam, type);
        step.found_inf = &holding({1}, type);
        ASSERT_SUCCESS(step.take(handle));
        EXPECT_EQ(step.out.parameter->read(), step.in.parameter->read());
        EXPECT_EQ(step.out.mean->read(), step.in.mean->read());
        EXPECT_EQ(step.out.square->read(), step.in.square->read());
        EXPECT_EQ(step.step_out->values().values[0], 2);
        expect_rounded_parameters(step);
    }
}

TEST_P(OptimiserCalls, MatchElementsInRowMajorOrder) {
    Step step = usual();
    step.in.mean = random({2, 6});
    step.gradient = &on_device(random_reals(arranged(miopenFloat, {3, 4}, Arrangement::gapped), 9));
    check(step.outputs(), [&] { return step.take(handle); });
}

TEST_P(OptimiserCalls, RefuseBadArguments) {
    const auto refuses_change = [&](std::string_view cause,
                                    const std::function<void(Step&)>& change,
                                    miopenStatus_t status = miopenStatusBadParm) {
        Step step = usual();
        change(step);
        refuses(cause, [&] { return step.take(handle); }, status);
    };
    refuses_change("grad is null", [](Step& step) { step.gradient = nullptr; });
    refuses_change("maxExpAvgSq is null", [](Step& step) { step.adam.amsgrad = true; });
    refuses_change("grad is fp16", [&](Step& step) { step.gradient = random({12}, miopenHalf); });
    refuses_change("expAvg is fp16", [&](Step& step) { step.in.mean = random({12}, miopenHalf); });
    refuses_change("expAvgSq has 11", [&](Step& step) { step.in.square = random({11}); });
    refuses_change("paramOut overlaps grad", [](Step& step) { step.gradient = step.in.parameter; });
    refuses_change("paramOut overlaps expAvg", [&](Step& step) {
        step.out = step.in;
        std::swap(step.out.parameter, step.out.mean);
    });
    refuses_change("the first step is 1", [](Step& step) { step.adam.step = 0; });
    refuses_change("stateStep is fp32", [&](Step& step) { step.step = random({1}); });
    refuses_change("paramOutFloat16 is fp32", [&](Step& step) {
        step.out = step.in;
        step.half = random({12});
    });
    refuses_change("paramOutFloat16 has 6", [&](Step& step) {
        step.out = step.in;
        step.half = random({6}, miopenHalf);
    });
    const auto mismatch = [&](Step& step) {
        step.in.mean = &on_device(arranged(miopenFloat, {3, 4}, Arrangement::gapped));
        step.in.square = &on_device(arranged(miopenFloat, {4, 3}, Arrangement::gapped));
    };
    refuses_change("no one shape", mismatch, miopenStatusNotImplemented);
}

TANDEM_SUITE(Smoke, OptimiserCalls);

}  // namespace
}  // namespace tandem::test

// The CTC loss: its results, and the labels that it refuses.
#include <cmath>

#include "tests/harness/each_hardship.hpp"
#include "tests/harness/support.hpp"
#include "tests/ops/common/arrangement.hpp"

namespace tandem::test {
namespace {

struct CtcCase {
    std::string_view name;
    reference::Lengths lengths;
    reference::Ctc ctc;
    miopenDataType_t type = miopenFloat;
    Arrangement arrangement = Arrangement::channels_first;
};
using test::operator<<;  // NOLINT(misc-unused-using-decls): GoogleTest finds it by its argument.

/// Labels from 1 up, with a repeat now and then.
reference::Ctc long_labels(int batch, int steps, int count, int classes) {
    reference::Ctc ctc{{}, std::vector(batch, count), std::vector(batch, steps)};
    for (int place = 0; place < batch * count; ++place)
        ctc.labels.push_back(1 + place * 9 / 10 * 7 % (classes - 1));
    return ctc;
}

// clang-format off
const std::vector<CtcCase> small{
    {"ragged", {9, 4, 6}, {{1, 2, 2, 5, 3, 3, 3, 4}, {4, 3, 0, 1}, {9, 5, 4, 1}}},
    {"no_steps", {3, 2, 3}, {{1}, {0, 1}, {0, 3}}, miopenBFloat16},
    {"last_blank", {7, 2, 140}, {{0, 138, 7, 0}, {3, 1}, {7, 6}, 999}, miopenHalf, Arrangement::gapped},
    {"log_probabilities", {6, 2, 4}, {{0, 3, 1, 1}, {2, 2}, {6, 4}, 2, false}},
    {"more_states_than_threads", {80, 1, 5}, long_labels(1, 80, 66, 5)},
    {"blank_as_label", {5, 1, 3}, {{1, 0, 2}, {3}, {5}}},
};
// clang-format on

const std::vector<CtcCase> large{
    {"speech", {400, 32, 29}, long_labels(32, 400, 120, 29)},
    {"characters", {50, 8, 5000}, long_labels(8, 50, 20, 5000), miopenHalf}};

class Ctc : public CaseTest<CtcCase> {
protected:
    void check(const reference::HostTensor& values);

    reference::Description like_input =
        arranged(given().type, given().lengths, given().arrangement);
};

void Ctc::check(const reference::HostTensor& values) {
    const reference::Ctc& ctc = given().ctc;
    const support::CtcDescriptor descriptor(given().type, ctc);
    const TestTensor input(handle, values, Placement::aligned, 1);
    const TestTensor gradients(handle, reference::packed(given().type, given().lengths),
                               Placement::aligned, 2);
    const TestTensor losses(handle, reference::packed(given().type, {given().lengths[1]}));
    const reference::CtcResult expected = ctc_loss(ctc, input.values());
    std::size_t bytes = 0;
    ASSERT_SUCCESS(miopenGetCTCLossWorkspaceSize(
        handle, input.descriptor, gradients.descriptor, ctc.labels.data(), ctc.label_lengths.data(),
        ctc.input_lengths.data(), MIOPEN_CTC_LOSS_ALGO_DETERMINISTIC, descriptor, &bytes));
    const GuardedBuffer workspace(handle, bytes);
    for (void* wanted : {static_cast<void*>(nullptr), gradients.data()}) {
        for_each_solver([&] {
            losses.reset();
            workspace.reset();
            ASSERT_SUCCESS(miopenCTCLoss(
                handle, input.descriptor, input.data(), ctc.labels.data(), ctc.label_lengths.data(),
                ctc.input_lengths.data(), losses.data(), gradients.descriptor, wanted,
                MIOPEN_CTC_LOSS_ALGO_DETERMINISTIC, descriptor, workspace.data(), bytes));
            EXPECT_TRUE(losses.matches(expected.losses));
            EXPECT_TRUE(wanted != nullptr ? gradients.matches(expected.gradients)
                                          : gradients.is_unchanged());
            EXPECT_EQ(workspace.read().size(), bytes);
        });
    }
}

TEST_P(Ctc, MatchesTheReference) {
    check(reference::random_reals(like_input, 1, -4, 0));
}

TANDEM_CASES(Smoke, Ctc, small);
TANDEM_CASES(Full, Ctc, large);

class HardCtc : public Ctc {};

TEST_P(HardCtc, MatchesTheReference) {
    for_each_hardship([&](const HardValues& hard) {
        reference::HostTensor values = hard(like_input);
        // The logarithm of a probability is never positive.
        for (double& value : values.values)
            value = given().ctc.takes_logits ? value : -std::abs(value);
        check(values);
    });
}

const std::vector<CtcCase> hard_cases{small[0], small[2], small[3]};
TANDEM_CASES(Smoke, HardCtc, hard_cases);

class CtcCall : public DeviceTest {
protected:
    miopenStatus_t run(const reference::Ctc& ctc, std::size_t bytes = 4096) {
        return miopenCTCLoss(
            handle, input.descriptor, input.data(), ctc.labels.data(), ctc.label_lengths.data(),
            ctc.input_lengths.data(), losses.data(), gradients.descriptor, gradients.data(),
            MIOPEN_CTC_LOSS_ALGO_DETERMINISTIC, descriptor, workspace.data(), bytes);
    }

    void expect_refusal(std::string_view cause, const reference::Ctc& ctc) {
        std::size_t bytes = 0;
        EXPECT_TRUE(fails_with(miopenStatusBadParm, cause, [&] {
            return miopenGetCTCLossWorkspaceSize(
                handle, input.descriptor, gradients.descriptor, ctc.labels.data(),
                ctc.label_lengths.data(), ctc.input_lengths.data(),
                MIOPEN_CTC_LOSS_ALGO_DETERMINISTIC, descriptor, &bytes);
        }));
        EXPECT_TRUE(fails_with(miopenStatusUnknownError, cause, [&] { return run(ctc); }));
    }

    support::CtcDescriptor descriptor{miopenFloat, {}};
    // The blank is impossible at the first step, and the label at the second.
    TestTensor input{handle,
                     {reference::packed(miopenFloat, {2, 1, 2}), {-HUGE_VAL, 0, 0, -HUGE_VAL}}};
    TestTensor gradients{handle, input.description};
    TestTensor losses{handle, reference::packed(miopenFloat, {1})};
    GuardedBuffer workspace{handle, 4096};
};

TEST_P(CtcCall, ProbabilitiesOfZeroAreHarmless) {
    ASSERT_SUCCESS(run({{1}, {1}, {2}}));
    EXPECT_EQ(losses.values().values, std::vector{0.0});
    EXPECT_EQ(gradients.values().values, std::vector(4, 0.0));
}

TEST_P(CtcCall, ImpossibleLabelsHaveAnInfiniteLoss) {
    ASSERT_SUCCESS(run({{}, {0}, {2}}));
    EXPECT_EQ(losses.values().values, std::vector{HUGE_VAL});
    EXPECT_TRUE(std::isnan(gradients.values().values[0]));
}

TEST_P(CtcCall, ALongInputKeepsItsAccuracy) {
    constexpr int steps = 4000;
    constexpr int classes = 30;
    const reference::Ctc ctc = long_labels(1, steps, 12, classes);
    input = {handle, reference::random_reals(reference::packed(miopenFloat, {steps, 1, classes}), 1,
                                             -4, 0)};
    gradients = {handle, input.description};
    workspace = {handle, 4 << 20};
    ASSERT_SUCCESS(run(ctc, workspace.size()));
    const reference::CtcResult expected = ctc_loss(ctc, input.values());
    // The likelihood is below the least long double.
    EXPECT_GT(expected.losses.tensor.values[0], 11400);
    EXPECT_TRUE(losses.matches(expected.losses));
    EXPECT_TRUE(gradients.matches(expected.gradients));
    const std::vector<double> values = gradients.values().values;
    for (auto row = values.begin(); row != values.end(); row += classes)
        ASSERT_NEAR(std::reduce(row, row + classes), 0, 1e-6);
}

TEST_P(CtcCall, BadArgumentsWriteNothing) {
    expect_refusal("has 3 steps, but probs has 2", {{1}, {1}, {3}});
    expect_refusal("the label 2, but there are 2 classes", {{2}, {1}, {2}});
    expect_refusal("need 3 steps", {{1, 1}, {2}, {2}});
    expect_refusal("has -1 labels", {{1}, {-1}, {2}});
    EXPECT_TRUE(fails_with(miopenStatusBadParm, "workSpace has 16 bytes",
                           [&] { return run({{1}, {1}, {2}}, 16); }));
    EXPECT_TRUE(losses.is_unchanged());
    EXPECT_TRUE(gradients.is_unchanged());
    EXPECT_TRUE(workspace.is_unchanged());
}

TANDEM_SUITE(Smoke, CtcCall);

/// With no labels there is one alignment, so the loss and the gradients have closed forms.
class LongCtc : public CtcCall {
protected:
    void check(int steps, int classes, float blank, float others) {
        reference::HostTensor logits =
            reference::filled(reference::packed(miopenFloat, {steps, 1, classes}), others);
        for (int step = 0; step < steps; ++step)
            logits.values[std::size_t{1} * step * classes] = blank;
        input = {handle, logits};
        gradients = {handle, input.description};
        workspace = {handle, std::size_t{600} * (steps + 4)};
        ASSERT_SUCCESS(run({{}, {0}, {steps}}, workspace.size()));
        const double odds = (classes - 1) * std::exp(double{others} - blank);
        EXPECT_NEAR(losses.values().values[0] / (steps * std::log1p(odds)), 1, 1e-5);
        const std::vector<double> values = gradients.values().values;
        EXPECT_NEAR(values.front(), -odds / (1 + odds), 1e-6);
        EXPECT_NEAR(values.back() * (classes - 1) * (1 + odds) / odds, 1, 1e-5);
    }
};

TEST_P(LongCtc, ASumOverClassesDoesNotDrift) {
    check(1, 20'000'000, 2.3, 0);
}

TEST_P(LongCtc, ASumOverStepsDoesNotDrift) {
    check(200'000, 2, 12, 0);
    check(200'000, 2, 0, 100.3);
}

TANDEM_SUITE(Full, LongCtc);

TEST(CtcDescriptor, ReadsBackWhatWasSet) {
    const support::CtcDescriptor descriptor(miopenHalf, {.blank = -3, .takes_logits = false});
    std::tuple fields(miopenFloat, 0, true);
    auto& [type, blank, takes_logits] = fields;
    ASSERT_SUCCESS(miopenGetCTCLossDescriptor(descriptor, &type, &blank, &takes_logits));
    EXPECT_EQ(fields, std::tuple(miopenHalf, -3, false));
}

}  // namespace
}  // namespace tandem::test

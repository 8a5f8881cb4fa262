// Batch norm's statistics and gradients on hard data, with every solver.
#include "tests/harness/hard_inputs.hpp"
#include "tests/harness/on_device.hpp"
#include "tests/harness/precision.hpp"
#include "tests/ops/batch_norm/batch_norm_cases.hpp"

namespace tandem::test::batch_norm {
namespace {

using reference::HostTensor;
using reference::packed;

struct NamedCase {
    std::string_view name;
    Case layer;

    friend std::ostream& operator<<(std::ostream& stream, const NamedCase& given) {
        return stream << given.name;
    }
};

// clang-format off
const std::vector<NamedCase> small{
    {"one_channel", {.lengths = {1, 1, 128, 128}}},
    {"channels_last", {.lengths = {2, 8, 33, 32}, .layout = miopenTensorNHWC}},
    {"per_activation", {.lengths = {70, 2, 1, 3}, .mode = miopenBNPerActivation}},
    {"fp64", {.lengths = {5, 2, 9, 7}, .types = {miopenDouble}}},
};

const std::vector<NamedCase> large{
    {"channels_first", {.lengths = {16, 3, 112, 112}}},
    {"short_lines", {.lengths = {9000, 20, 1, 3}}},
    {"channels_last", {.lengths = {8, 12, 56, 56}, .layout = miopenTensorNHWC}},
    {"bf16_channels_last", {.lengths = {4, 8, 56, 56}, .layout = miopenTensorNHWC, .types = {miopenBFloat16}}},
    {"half_channels_first", {.lengths = {4, 2, 128, 128}, .types = {miopenHalf}}},
    {"half_channels_last", {.lengths = {4, 16, 56, 56}, .layout = miopenTensorNHWC, .types = {miopenHalf}}},
    {"per_activation", {.lengths = {3000, 4, 3, 3}, .mode = miopenBNPerActivation}},
    {"fp64", {.lengths = {8, 4, 56, 56}, .layout = miopenTensorNHWC, .types = {miopenDouble}}},
};
// clang-format on

class BatchNormHardData : public CaseTest<NamedCase> {
protected:
    void SetUp() override { SKIP_UNLESS_COMPUTES_IN(handle, given().layer.types.data); }

    static Case posed_as(Function function, bool has_statistics) {
        Case layer = given().layer;
        layer.function = function;
        layer.has_statistics = has_statistics;
        return layer;
    }

    void check(Trial&& trial) {
        for_each_solver([&] { trial.check(); });
    }

    reference::Description data =
        packed(given().layer.types.data, given().layer.lengths, given().layer.layout);
};

TEST_P(BatchNormHardData, Training) {
    for_each_hard_input(data, Role::data, [&](const HostTensor& x) {
        check({handle, posed_as(Function::training_v3, true), x});
    });
}

TEST_P(BatchNormHardData, Backward) {
    const Case recomputing = posed_as(Function::backward_v2, false);
    for_each_hard_input(data, Role::data,
                        [&](const HostTensor& x) { check({handle, recomputing, x}); });
    for_each_hard_input(data, Role::gradient, [&](const HostTensor& dy) {
        check({handle, recomputing, std::nullopt, dy});
    });
}

TEST_P(BatchNormHardData, SquaresThatUnderflowWithoutEpsilon) {
    const double reach = data.type == miopenHalf ? 1e-3 : 1e-30;
    Trial trial(handle, posed_as(Function::training_v3, true),
                reference::random_reals(data, 1, -reach, reach));
    trial.call.epsilon = 0;
    for_each_solver([&] { trial.check(); });
}

TANDEM_CASES(Smoke, BatchNormHardData, small);
TANDEM_CASES(Full, BatchNormHardData, large);

}  // namespace
}  // namespace tandem::test::batch_norm

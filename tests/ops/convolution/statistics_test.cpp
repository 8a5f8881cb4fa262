// A convolution that gives its output's statistics, and the batch norm that takes them.
#include "core/solver/shortlist.hpp"
#include "tests/compile/targets.hpp"
#include "tests/ops/batch_norm/batch_norm_cases.hpp"
#include "tests/ops/convolution/trial.hpp"

namespace tandem::test {
namespace {

miopenStatus_t convolve(const Trial& trial, TensorArgument statistics) {
    const ConvolutionCalls calls = trial.calls();
    const TensorArgument bias =
        trial.given().fusion.bias ? trial[Trial::bias] : TensorArgument(nullptr, nullptr);
    return tandemConvolutionForwardStatistics(calls.handle, calls.x.shape, calls.x.data,
                                              calls.w.shape, calls.w.data, calls.descriptor,
                                              bias.shape, bias.data, calls.y.shape, calls.y.data,
                                              statistics.shape, statistics.data, nullptr, 0);
}

class OutputStatistics : public ConvolutionTest {
protected:
    void check_on(const Values& values) {
        const Trial trial(handle, given(), Direction::forward, values);
        const TestTensor statistics(handle, statistics_description(trial.output().description));
        const auto run_and_compare = [&] {
            statistics.reset();
            ASSERT_SUCCESS(convolve(trial, statistics));
            EXPECT_TRUE(statistics.matches(means_and_deviations(trial.output().values())));
            EXPECT_TRUE(trial.is_right());
        };
        for_each_solver(run_and_compare, given().configs);
    }
};

TEST_P(OutputStatistics, MatchThoseOfTheStoredOutput) {
    check_on(Data::reals);
    for (const reference::Hardship hardship : reference::all_hardships) {
        SCOPED_TRACE(name_of(hardship));
        check_on(HardData{hardship});
    }
}

const std::vector<ConvolutionCase> quick_cases{
    {.name = "fp32", .x = {2, 5, 9, 7}, .w = {7, 5, 3, 3}, .pads = {1}},
    {.name = "bf16_ragged_boxes",
     .x = {3, 16, 23, 19},
     .w = {72, 16, 1, 2},
     .type = miopenBFloat16,
     .layouts = {miopenTensorNHWC},
     .fusion = {.bias = true}},
};
TANDEM_CASES(Smoke, OutputStatistics, quick_cases);

ConvolutionCase channels_last(std::string name, miopenDataType_t type, Lengths x, Lengths w,
                              int pad = 0, int stride = 1) {
    return {.name = std::move(name),
            .x = std::move(x),
            .w = std::move(w),
            .pads = {pad},
            .strides = {stride},
            .type = type,
            .layouts = {miopenTensorNHWC}};
}

const std::vector<ConvolutionCase> full_cases{
    channels_last("many_rounds", miopenBFloat16, {40, 16, 55, 57}, {64, 16, 1, 1}),
    channels_last("many_filters", miopenHalf, {37, 16, 13, 14}, {1160, 16, 1, 1}),
    channels_last("halo", miopenHalf, {9, 16, 29, 27}, {136, 16, 3, 3}, 1),
    channels_last("strided", miopenBFloat16, {9, 64, 29, 27}, {256, 64, 1, 1}, 0, 2),
    channels_last("two_positions", miopenHalf, {1, 64, 1, 2}, {128, 64, 1, 1}),
    channels_last("volume", miopenHalf, {2, 32, 5, 9, 11}, {40, 32, 3, 3, 3}, 1),
    {.name = "channels_first", .x = {4, 32, 28, 28}, .w = {48, 32, 1, 1}, .type = miopenHalf},
    {.name = "transposed",
     .x = {2, 6, 9, 7},
     .w = {6, 5, 3, 3},
     .strides = {2},
     .transposed = true},
    {.name = "fp64", .x = {2, 2, 9, 7}, .w = {5, 2, 1, 1}, .type = miopenDouble},
};
TANDEM_CASES(Full, OutputStatistics, full_cases);

TEST(OutputStatisticsOnHopper, NeedNoPassOfTheirOwn) {
    const std::vector<DeviceFacts> gpus = made_up_gpus();
    const DeviceFacts& hopper = *std::ranges::find(gpus, true, &DeviceFacts::has_warpgroup_unit);
    for (const ConvolutionCase& given :
         {channels_last("widening", miopenBFloat16, {256, 64, 56, 56}, {256, 64, 1, 1}),
          channels_last("3x3", miopenHalf, {64, 256, 14, 14}, {256, 256, 3, 3}, 1)}) {
        convolution::Problem problem = given.problem();
        problem.gives_statistics = true;
        const Plan plan = Shortlist::guess(problem, hopper).candidates.front().plan;
        EXPECT_EQ(plan.launches.size(), 2U) << given << ": " << plan.kernel_names();
    }
}

class GivenStatistics : public DeviceTest {};

TEST_P(GivenStatistics, NormaliseAsBatchNormsOwnWould) {
    for (const miopenTensorLayout_t layout : {miopenTensorNHWC, miopenTensorNCHW}) {
        batch_norm::Trial trial(handle, {.function = batch_norm::Function::training_add,
                                         .lengths = {3, 24, 29, 31},
                                         .layout = layout,
                                         .types = {miopenHalf},
                                         .activation = relu});
        const TestTensor statistics(handle, means_and_deviations(trial.x.values()).tensor);
        trial.call.given_statistics = {statistics.descriptor, statistics.data()};
        for_each_solver([&] { trial.check(); });
        EXPECT_TRUE(statistics.is_unchanged());
    }
}

TEST_P(GivenStatistics, MustDescribeTheOutput) {
    const Trial trial(handle, ordinary);
    const TestTensor one_row(handle, reference::packed(miopenFloat, {1, 7, 1, 1}));
    EXPECT_TRUE(fails_with(miopenStatusBadParm, "must be packed fp32 with the lengths 2x7x1x1",
                           [&] { return convolve(trial, one_row); }));
    EXPECT_TRUE(trial.output().is_unchanged());
}

TANDEM_SUITE(Smoke, GivenStatistics);

}  // namespace
}  // namespace tandem::test

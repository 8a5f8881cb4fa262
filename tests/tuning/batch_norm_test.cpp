// Batch norm, whose calls hold state that a search must not disturb.
#include "tests/harness/on_device.hpp"
#include "tests/ops/batch_norm/batch_norm_cases.hpp"
#include "tests/ops/convolution/calls.hpp"
#include "tests/tuning/spy.hpp"
#include "tests/tuning/surroundings.hpp"

namespace tandem::test {
namespace {

using batch_norm::Function;
using reference::packed;

class TunedBatchNorm : public DeviceTest {};

// Trial::check compares the running statistics with those after one update.
TEST_P(TunedBatchNorm, UpdatesItsStatisticsOnceAndWorksInPlace) {
    const Variable limit("MIOPEN_DEBUG_TUNING_ITERATIONS_MAX", "2");
    // A CPU that emulates a GPU has no solver to search, unless it gets those for GPUs.
    Spy spy(handle, [](DeviceFacts& device) { device.is_gpu |= device.emulates_gpu; });
    ASSERT_SUCCESS(miopenSetTuningPolicy(handle, miopenTuningPolicySearch));
    for (const Function function : {Function::inference, Function::training, Function::backward}) {
        const batch_norm::Case given{
            .function = function, .lengths = {16, 32, 8, 8}, .in_place = true};
        SCOPED_TRACE(given.text());
        spy.buffers_filled = 0;
        batch_norm::Trial(handle, given).check();
        EXPECT_GT(spy.buffers_filled, 0);
    }
    EXPECT_EQ(record_files().size(), 3);
}

TEST_P(TunedBatchNorm, RunsOnADeviceThatNoTableLists) {
    for (const bool has_waves : {true, false}) {
        const Spy spy(handle, [&](DeviceFacts& device) {
            device.model = "Unheard Of 9000";
            if (!has_waves) device.wave_width = 0;
        });
        for (const Function function : {Function::training, Function::backward}) {
            batch_norm::Trial(handle, {.function = function, .lengths = {16, 32, 8, 8}}).check();
        }
    }
}

TANDEM_SUITE(Smoke, TunedBatchNorm);

class NewLengths : public DeviceTest {
protected:
    void train_and_convolve(int64_t length) {
        const support::TensorDescriptor x(packed(miopenFloat, {1, 128, 1, length}));
        const support::TensorDescriptor y(packed(miopenFloat, {1, 128, 1, length - 6}));
        const support::TensorDescriptor w(packed(miopenFloat, {128, 128, 1, 7}));
        const support::TensorDescriptor parameters(packed(miopenFloat, {1, 128, 1, 1}));
        float alpha = 1;
        float beta = 0;
        void* const any = inputs_.get();
        void* const data = data_.get();
        support::check(miopenBatchNormalizationForwardTraining(
            handle, miopenBNSpatial, &alpha, &beta, x, data, x, data, parameters, any, any, 0.1,
            statistics_[0].get(), statistics_[1].get(), 1e-5, statistics_[2].get(),
            statistics_[3].get()));
        const ConvolutionCalls calls{handle,   Direction::forward, descriptor_,
                                     {x, any}, {w, any},           {y, data}};
        support::check(calls.convolve());
    }

    /// Gives how many programs were compiled, and how many of those the driver let us store.
    std::pair<int, int> live_through_a_thousand() {
        Spy spy(handle);
        spy.drops_launches = true;
        for (int64_t length = 100; length < 1100; ++length) train_and_convolve(length);
        return {spy.compile.successes, spy.binaries_saved};
    }

private:
    support::Buffer inputs_{handle, 1U << 20U};
    support::Buffer data_{handle, 1U << 20U};
    std::array<support::Buffer, 4> statistics_{
        {{handle, 512}, {handle, 512}, {handle, 512}, {handle, 512}}};
    support::ConvolutionDescriptor descriptor_;
};

TEST_P(NewLengths, BuildFewProgramsAndNoneASecondTime) {
    const Variable cache("MIOPEN_CUSTOM_CACHE_DIR", own_folder().c_str());
    const auto [compiled, stored] = live_through_a_thousand();
    EXPECT_LE(compiled, 16);
    // PoCL's programs are left to its own cache.
    if (handle.device().isGpu) {
        EXPECT_EQ(stored, compiled);
    }
    EXPECT_LE(live_through_a_thousand().first, compiled - stored);
}

TANDEM_SUITE(Smoke, NewLengths);

}  // namespace
}  // namespace tandem::test

// What a handle holds of the host's memory as it meets more and more problems.
#include <malloc.h>

#include "core/api/handle.hpp"
#include "core/runtime/program_cache.hpp"
#include "core/solver/tuning/timing.hpp"
#include "tests/harness/support.hpp"
#include "tests/ops/convolution/trial.hpp"
#include "tests/tuning/spy.hpp"

namespace tandem::test {
namespace {

/// A problem whose plan has a launch for each step, as a recurrent network's has.
struct Stepping final : Problem {
    explicit Stepping(int count) : steps(count) {}

    [[nodiscard]] std::span<const Solver* const> solvers() const override;
    void describe(Key& key) const override {
        key.operation("stepping");
        key.field("steps", steps);
    }
    [[nodiscard]] std::vector<Operand> operands() const override { return {}; }

    int steps;
};

struct Stepper {
    static Refusal refusal(const Stepping& /*problem*/, const DeviceFacts& /*device*/) {
        return {};
    }
    static Plan plan(const Stepping& problem, const DeviceFacts& /*device*/) {
        const Launch launch{.program = Timer::program(),
                            .kernel = "delay",
                            .arguments = {BufferArgument{0}, ScalarsArgument{miopenInt32}}};
        return {.launches = std::vector(problem.steps, launch)};
    }
};

std::span<const Solver* const> Stepping::solvers() const {
    static constexpr Solver solver = make_solver<Stepper>({1, "Stepper"});
    static constexpr std::array all{&solver};
    return all;
}

class HostMemory : public DeviceTest {
protected:
    static int64_t heap_mebibytes() {
        const auto heap = mallinfo2();
        return static_cast<int64_t>((heap.uordblks + heap.hblkhd) >> 20U);
    }
};

TEST_P(HostMemory, IsBoundedHoweverLongThePlans) {
    const Trial trial(handle, ordinary);
    trial.run();
    Selector& selector = api::handle_of(handle).selector();
    selector.prepare(Stepping(1));
    const int64_t before = heap_mebibytes();
    for (int steps = 3000; steps < 3060; ++steps) selector.prepare(Stepping(steps));
    EXPECT_LT(heap_mebibytes() - before, 96);
    EXPECT_TRUE(trial.is_right(handle)) << "the work that was queued before its plan went";
}

TEST_P(HostMemory, KeepsWhatAWarmCallNeedsOfALongPlan) {
    const Spy spy(handle);
    Selector& selector = api::handle_of(handle).selector();
    const Stepping forward(300);
    const Stepping backward(400);
    for (const Stepping* pass : {&forward, &backward}) selector.shortlist(*pass);
    for (const Stepping* pass : {&forward, &backward, &forward}) selector.run(*pass, {});
    EXPECT_EQ(spy.prepare.successes, 700);
    EXPECT_EQ(spy.launch.successes, 1000);
}

TANDEM_SUITE(Smoke, HostMemory);

class HostMemoryAtScale : public HostMemory {};

TEST_P(HostMemoryAtScale, IsBoundedOverTheLengthsOfASequence) {
    const reference::Rnn network{.input_width = 8, .units = 8, .layers = 2, .directions = 2};
    const support::RnnDescriptor rnn(handle, network, miopenFloat);
    const reference::Bytes zeros(std::size_t{16} << 20U);
    const support::Buffer x(handle, zeros), y(handle, zeros), w(handle, zeros), work(handle, zeros);
    int64_t before = 0;
    for (int steps = 500; steps <= 600; ++steps) {
        const auto sequence = [&](int width) {
            return support::SequenceDescriptor(reference::packed(miopenFloat, {steps, 1, width}),
                                               {steps}, miopenRNNDataSeqMajorNotPadded);
        };
        ASSERT_SUCCESS(miopenRNNForward(handle, rnn, miopenRNNInference, sequence(8), x.get(),
                                        nullptr, nullptr, nullptr, nullptr, nullptr, nullptr,
                                        sequence(16), y.get(), w.get(), w.size(), work.get(),
                                        work.size(), nullptr, 0));
        handle.wait();
        if (steps == 500) before = heap_mebibytes();
    }
    EXPECT_LT(heap_mebibytes() - before, 128);
}

TEST_P(HostMemoryAtScale, HoldsFewProgramsThatNoKernelUses) {
    Queue& queue = api::handle_of(handle).queue();
    if (queue.can_be_captured()) GTEST_SKIP() << "a graph may use any program";
    for (int variant = 0; variant < 80; ++variant) {
        Launch launch = Stepper::plan(Stepping(1), queue.device()).launches.front();
        launch.program.define({{"VARIANT", variant}});
        static_cast<void>(queue.prepare(launch));
    }
    EXPECT_LE(queue.programs().size(), 65);
}

TANDEM_SUITE(Full, HostMemoryAtScale);

}  // namespace
}  // namespace tandem::test

#include "core/solver/tuning/timing.hpp"
#include <chrono>

namespace tandem {

ProgramSpec Timer::program() {
    return {"kernels_cl/portable/delay.cl"};
}

float Timer::time(const Executable& executable, Call call, float to_beat) {
    // Long enough to hide a batch's two ends, short enough not to stall a first call.
    constexpr float batch_milliseconds = 0.5;
    constexpr float enough_milliseconds = 20;
    constexpr float max_runs = 32;
    constexpr int batches = 3;

    const DeviceBuffer form = executor_.set_up(executable, call);
    // Some drivers finish compiling at a kernel's first launch. That run still counts, so that no
    // plan is judged slow by a single time that a busy host has stretched.
    const float first = time_batch(executable, call, 1).on_device;
    Times latest = time_batch(executable, call, 1);
    float best = std::min(first, latest.on_device);
    for (int batch = 0; batch < batches && best < enough_milliseconds; ++batch) {
        if (batch > 0 && best > 2 * to_beat) break;
        const float runs = std::min(batch_milliseconds / best + 1, max_runs);
        if (executor_.queue().device().is_gpu && 2 * latest.on_host > best) {
            delay(2 * runs * latest.on_host);
        }
        latest = time_batch(executable, call, static_cast<int>(runs));
        best = std::min(best, latest.on_device);
    }
    return best;
}

Timer::Times Timer::time_batch(const Executable& executable, const Call& call, int runs) {
    executor_.queue().start_clock();
    const auto start = std::chrono::steady_clock::now();
    for (int run = 0; run < runs; ++run) executor_.run_unprofiled(executable, call);
    const std::chrono::duration<float, std::milli> spent = std::chrono::steady_clock::now() - start;
    const auto count = static_cast<float>(runs);
    return {.on_device = executor_.queue().stop_clock() / count, .on_host = spent.count() / count};
}

void Timer::delay(float milliseconds) {
    // A step is six dependent instructions of at least four cycles each, at about 2 GHz.
    constexpr double steps_a_millisecond = 80'000;
    constexpr float longest_milliseconds = 5;
    if (!delay_) {
        const Launch launch{.program = program(),
                            .kernel = "delay",
                            .arguments = {BufferArgument{0}, ScalarsArgument{miopenInt32}}};
        delay_ = executor_.prepare({.launches = {launch}});
    }
    const double steps = steps_a_millisecond * std::min(milliseconds, longest_milliseconds);
    executor_.run_unprofiled(*delay_, {.scalars = {steps}});
}

double measure_peak(Executor& executor) {
    // Enough chains for two FMA units with a latency of five cycles, in AVX2's 16 registers.
    constexpr int chains = 12;
    constexpr int rounds = 16;
    constexpr int groups_a_unit = 32;
    const DeviceFacts& device = executor.queue().device();
    const int threads = device.is_gpu ? std::min(device.max_group_size, 256) : 1;
    const int width = device.is_gpu ? 1 : std::clamp(device.vector_width, 4, 16);
    const int64_t groups = int64_t{groups_a_unit} * device.compute_units;
    const int steps = device.is_gpu ? 256 : 4096;
    const ProgramSpec program{"kernels_cl/portable/peak.cl",
                              {{"THREADS", threads},
                               {"CHAINS", chains},
                               {"ROUNDS", rounds},
                               {"WIDTH", width},
                               {"TYPE", miopenFloat},
                               {"WIDE_INDEX", 1}}};
    const Launch launch{program,
                        "multiply_and_add",
                        {threads, {groups, 1, 1}},
                        {BufferArgument{0}, constant(steps), constant(0.5F)}};
    const float milliseconds = Timer(executor).time(executor.prepare({.launches = {launch}}), {});
    const double operations =
        2.0 * chains * rounds * steps * width * threads * static_cast<double>(groups);
    return operations / milliseconds * 1000;
}

}  // namespace tandem

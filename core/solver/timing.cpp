#include "core/solver/timing.hpp"

#include <chrono>

namespace tandem {
namespace {

float time_batch(Executor& executor, const Executable& executable, const Call& call, int runs) {
    executor.queue().finish();
    const auto start = std::chrono::steady_clock::now();
    for (int run = 0; run < runs; ++run) executor.run(executable, call);
    executor.queue().finish();
    const std::chrono::duration<float, std::milli> spent = std::chrono::steady_clock::now() - start;
    return spent.count() / static_cast<float>(runs);
}

}  // namespace

float time_runs(Executor& executor, const Executable& executable, const Call& call) {
    // Long enough to hide the wait at a batch's end, short enough not to stall a first call.
    constexpr float batch_milliseconds = 1;
    constexpr float enough_milliseconds = 20;
    constexpr int max_runs = 64;
    constexpr int batches = 2;

    // Some drivers finish compiling at a kernel's first launch.
    time_batch(executor, executable, call, 1);
    float best = time_batch(executor, executable, call, 1);
    for (int batch = 0; batch < batches && best < enough_milliseconds; ++batch) {
        const auto runs =
            static_cast<int>(std::min(batch_milliseconds / best + 1, float{max_runs}));
        best = std::min(best, time_batch(executor, executable, call, runs));
    }
    return best;
}

}  // namespace tandem

/** @file
 * Timing by the host's clock. The program and the peer that it is measured against share this
 * file, so that both are timed in the same way. */
#pragma once

#include <algorithm>
#include <chrono>
#include <vector>

namespace tandem::driver {

class Stopwatch {
public:
    double milliseconds() const {
        return std::chrono::duration<double, std::milli>(Clock::now() - start_).count();
    }

private:
    using Clock = std::chrono::steady_clock;
    Clock::time_point start_ = Clock::now();
};

/** Milliseconds a launch as a program would see them: the median of several batches of launches,
 * queued back to back. Profiling events would add microseconds to each launch, and leave out the
 * host's work. There must have been one launch already, to build the kernels. */
template <class Launch, class Wait>
double median_milliseconds(Launch launch, Wait wait) {
    // Long enough that the wait at its end, some 10 microseconds on a GPU, does not show.
    constexpr double batch_milliseconds = 5;
    // Launches this slow vary little, and get fewer batches.
    constexpr double slow_milliseconds = 100;

    int launches = 1;
    const auto time_batch = [&] {
        const Stopwatch stopwatch;
        for (int count = 0; count < launches; ++count) launch();
        wait();
        return stopwatch.milliseconds() / launches;
    };
    wait();
    // Finding the size of a batch also brings an idle device back up to speed.
    double estimate = time_batch();
    while (estimate * launches < batch_milliseconds) {
        launches *= 2;
        estimate = time_batch();
    }
    std::vector<double> batches(estimate > slow_milliseconds ? 3 : 7);
    std::ranges::generate(batches, time_batch);
    std::ranges::sort(batches);
    return batches[batches.size() / 2];
}

/** Milliseconds a launch in one short round, for sides that take turns on a CPU. The other side has
 * just evicted this one's data, so batches double in length, and only the last counts. */
template <class Launch, class Wait>
double round_milliseconds(Launch launch, Wait wait) {
    constexpr double batch_milliseconds = 10;
    // Cold caches do not show in a launch this slow.
    constexpr double slow_milliseconds = 50;

    wait();
    for (int launches = 1;; launches *= 2) {
        const Stopwatch stopwatch;
        for (int count = 0; count < launches; ++count) launch();
        wait();
        const double elapsed = stopwatch.milliseconds();
        if (elapsed >= (launches == 1 ? slow_milliseconds : batch_milliseconds))
            return elapsed / launches;
    }
}

}  // namespace tandem::driver

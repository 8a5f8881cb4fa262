/** @file
 * The two ways in which an operation is timed. */
#pragma once

#include <chrono>
#include <cstdint>

#include "driver/operation.hpp"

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
 * queued back to back and timed by the host's clock. Profiling events would add microseconds to
 * each launch, and leave out the host's work. The operation must have been launched once. */
double benchmark(Operation& operation);

/** MIOpenDriver's way: the mean of launches that are profiled one by one. */
Times profile(Operation& operation, std::int64_t iterations);

}  // namespace tandem::driver

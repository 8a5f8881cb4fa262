#include "driver/timing.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

namespace tandem::driver {
namespace {

/** Long enough that the wait at its end, some 10 microseconds on a GPU, does not show. */
constexpr double batch_milliseconds = 5;

/** Launches this slow vary little, and get fewer batches. */
constexpr double slow_milliseconds = 100;

double time_batch(Operation& operation, int launches) {
    const Stopwatch stopwatch;
    for (int launch = 0; launch < launches; ++launch) operation.launch();
    operation.handle().wait();
    return stopwatch.milliseconds() / launches;
}

}  // namespace

double benchmark(Operation& operation) {
    operation.handle().wait();
    // Finding the size of a batch also brings an idle device back up to speed.
    int launches = 1;
    double estimate = time_batch(operation, launches);
    while (estimate * launches < batch_milliseconds) {
        launches *= 2;
        estimate = time_batch(operation, launches);
    }
    std::vector<double> batches(estimate > slow_milliseconds ? 3 : 7);
    for (double& batch : batches) batch = time_batch(operation, launches);
    std::ranges::sort(batches);
    return batches[batches.size() / 2];
}

Times profile(Operation& operation, std::int64_t iterations) {
    Times times{.kernel_least = HUGE_VAL, .iterations = iterations};
    const Stopwatch stopwatch;
    for (std::int64_t iteration = 0; iteration < iterations; ++iteration) {
        const double milliseconds = operation.launch_profiled();
        times.kernel_average += milliseconds / static_cast<double>(iterations);
        times.kernel_least = std::min(times.kernel_least, milliseconds);
    }
    operation.handle().wait();
    times.wall_average = stopwatch.milliseconds() / static_cast<double>(iterations);
    return times;
}

}  // namespace tandem::driver

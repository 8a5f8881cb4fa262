#include "driver/warm_up.hpp"

#include <algorithm>
#include <atomic>
#include <thread>
#include <vector>

#include "driver/operation.hpp"

namespace tandem::driver {
namespace {

/** Each thread holds one problem's tensors, on the host and on the device. */
std::size_t thread_count(const tandemDevice_t& device, const Workload& workload) {
    constexpr double share_of_memory = 1.0 / 8;
    double largest = 1;
    for (const Problem& problem : workload.problems) {
        largest = std::max(largest, problem.summary.bytes);
    }
    const double fitting = static_cast<double>(device.memoryBytes) * share_of_memory / largest;
    return std::min({static_cast<std::size_t>(fitting), workload.problems.size(),
                     std::size_t{std::thread::hardware_concurrency()}});
}

/** Says whether it could. */
bool try_to_run(const char* device, const Command& pass) {
    try {
        run_once(Handle(device), pass);
        return true;
    } catch (const std::exception&) {
        return false;
    }
}

}  // namespace

void warm_up(const Handle& handle, const Workload& workload) {
    const tandemDevice_t& device = handle.device();
    const std::size_t count = thread_count(device, workload);
    // On a CPU the extra launches would cost more than they save.
    if (!device.isGpu || count < 2) return;

    std::atomic<std::size_t> next = 0;
    const auto work = [&] {
        for (std::size_t index = next++; index < workload.problems.size(); index = next++) {
            try_to_run(device.name, workload.problems[index].command);
        }
    };
    // The threads disturb each other's timings, so none of those may be stored.
    client::check(miopenSetDebugFlag(miopenDebugIsWarmupOngoing, true));
    std::vector<std::jthread> threads;
    while (threads.size() < count) threads.emplace_back(work);
    threads.clear();
    client::check(miopenSetDebugFlag(miopenDebugIsWarmupOngoing, false));
}

}  // namespace tandem::driver

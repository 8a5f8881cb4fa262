// The parts of the Hopper solvers' estimates, which rank configurations and solvers. The constants
// here and in the solvers were fitted to an H200's times for the corpus's tuning half, in cycles of
// 1.755 GHz. Half of the estimates are within 8% of the time.
#pragma once

#include <algorithm>
#include <cmath>

#include "core/runtime/device_facts.hpp"

namespace tandem::gemm::hopper {

/// For work that runs side by side. The longest part dominates, and a close second still delays it.
double overlapped(auto... cycles) {
    return std::cbrt((std::pow(static_cast<double>(cycles), 3) + ...));
}

struct StepCosts {
    double multiplying;    ///< In cycles of the tensor cores.
    double fetched;        ///< In bytes, into local memory.
    double issuing = 330;  ///< In cycles of the slowest wave's own instructions.
};

/// One step, while so many tiles share the cache.
inline double step_cycles(const StepCosts& costs, int64_t tiles, const DeviceFacts& device) {
    constexpr double unit_bytes_per_cycle = 110;
    constexpr double cache_bytes_per_cycle = 7900;
    const auto busy_units = static_cast<double>(std::min<int64_t>(tiles, device.compute_units));
    return overlapped(
        costs.issuing, costs.multiplying,
        costs.fetched / std::min(unit_bytes_per_cycle, cache_bytes_per_cycle / busy_units));
}

/// Moving a problem's tensors once, some of them only to or from L2.
inline double streaming_cycles(int64_t bytes) {
    constexpr double bytes_per_cycle = 2600;
    return static_cast<double>(bytes) / bytes_per_cycle;
}

/// A launch that leaves half of the device free lets the next one start early.
inline double starting_cycles(int64_t tiles, const DeviceFacts& device) {
    return 2 * tiles > device.compute_units ? 3200 : 2100;
}

/// One more launch, of a small kernel. Without overlap, it also waits for the host.
inline double further_launch_cycles(const DeviceFacts& device) {
    return device.overlaps_launches ? 1800 : 7000;
}

/// Writing so many partial sums, and adding them up.
inline double reduction_cycles(int64_t partial_sums, const DeviceFacts& device) {
    constexpr double sums_per_cycle = 220;
    return further_launch_cycles(device) + static_cast<double>(partial_sums) / sums_per_cycle;
}

}  // namespace tandem::gemm::hopper

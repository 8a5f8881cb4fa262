#include "core/solver/peak.hpp"

#include "core/solver/tuning/timing.hpp"

namespace tandem {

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

// How long a plan takes. Runs are timed in batches, because a clock around one launch reads several
// microseconds long. A GPU may finish a small kernel before the host has queued the next, so there
// a batch waits behind a delay until all of it is queued, and the host's speed does not count.
#pragma once

#include <limits>
#include <optional>
#include "core/runtime/executor.hpp"

namespace tandem {

class Timer {
public:
    explicit Timer(Executor& executor) : executor_(executor) {}

    /// The program that it may need, to be built along with others.
    static ProgramSpec program();

    /// Milliseconds a run, set-up apart. Leaves the queue idle, and stops early on one far behind
    /// `to_beat`.
    float time(const Executable& executable, Call call,
               float to_beat = std::numeric_limits<float>::infinity());

private:
    /// Milliseconds a run.
    struct Times {
        float on_device;
        float on_host;
    };

    Times time_batch(const Executable& executable, const Call& call, int runs);
    void delay(float milliseconds);

    Executor& executor_;
    std::optional<Executable> delay_;
};

/// The device's peak in plain fp32 operations a second, a multiply-add being two. No driver reports
/// it.
double measure_peak(Executor& executor);

}  // namespace tandem

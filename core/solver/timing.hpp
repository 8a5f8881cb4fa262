// How long a plan takes. Runs are timed in batches by the host's clock, which works on any queue
// and counts what a caller would see; an event around one launch reads several microseconds long.
#pragma once

#include "core/runtime/executor.hpp"

namespace tandem {

/// Milliseconds a run. It leaves the queue idle.
float time_runs(Executor& executor, const Executable& executable, const Call& call);

}  // namespace tandem

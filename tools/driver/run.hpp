/** @file
 * `tandem run`: checks and times every problem of a workload. */
#pragma once

#include "driver/workload.hpp"
#include "support/handle.hpp"

namespace tandem::driver {

struct RunOptions {
    bool verify = true;
    bool json = false;
};

/** A problem that fails is reported, and the rest still run. Says whether none failed. */
bool run_workload(const support::Handle& handle, const Workload& workload,
                  const RunOptions& options);

}  // namespace tandem::driver

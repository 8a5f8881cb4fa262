/** @file
 * `tandem run`: checks and times every problem of a workload. */
#pragma once

#include "driver/library.hpp"
#include "driver/progress.hpp"
#include "driver/report.hpp"
#include "driver/workload.hpp"

namespace tandem::driver {

struct RunOptions {
    bool verify = true;
    bool json = false;
};

/** Verifies one problem, if asked, and times it. An error is part of the result. */
Result run_problem(const Handle& handle, const Problem& problem, bool verify, Progress& progress);

/** If it failed, says why on stderr, with the command that reruns it. */
void report_failure(const Result& result, const tandemDevice_t& device);

/** A problem that fails is reported, and the rest still run. Says whether none failed. */
bool run_workload(const Handle& handle, const Workload& workload, const RunOptions& options);

}  // namespace tandem::driver

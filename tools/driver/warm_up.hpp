/** @file
 * Builds a workload's kernels on all cores. On a GPU, building them one by one takes far longer
 * than timing them. */
#pragma once

#include "driver/library.hpp"
#include "driver/workload.hpp"

namespace tandem::driver {

/** Launches each problem once, on handles that share their programs with this one. Failures are
 * left for the run that follows to meet and report. */
void warm_up(const Handle& handle, const Workload& workload);

}  // namespace tandem::driver

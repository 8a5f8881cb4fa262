/** @file
 * `tandem tune`: searches each problem of a workload for its fastest kernel. The library stores
 * each record as its search ends, so an interrupted run loses one problem's work at most, and the
 * next run takes up from there. */
#pragma once

#include "driver/library.hpp"
#include "driver/workload.hpp"

namespace tandem::driver {

struct TuneOptions {
    bool again = false; /**< Searches even where there is a record. */
    bool verify = true;
};

/** A problem that fails is reported, and the rest are still tuned. Says whether none failed. */
bool tune_workload(const Handle& handle, const Workload& workload, const TuneOptions& options);

}  // namespace tandem::driver

// Runs a kernel's grid on the calling thread: one group at a time, its threads on fibers.
//
// Each wave runs as far as it can, to the next barrier, before the next wave starts. That is as
// unkind as a GPU may be, so a missing barrier fails in one of the two orders of threads. Local
// memory starts as NaNs in every group.
#pragma once

#include <span>

#include "tests/hip_stand_in/kernel/machine.h"

namespace stand_in {

struct Grid {
    Index groups;
    unsigned group_size;
    unsigned wave_width;
    bool descends;  ///< Groups and threads run from the last to the first.
};

/// For one thread at a time.
void run_grid(const Entry& kernel, void** arguments, const Grid& grid);

/// Does the work of a whole wave on each lane's request, which is null for a lane that takes no
/// part.
using WaveOperation = void (*)(std::span<void* const> requests);

/// Called by a kernel's thread, returns when the wave has met and `operation` is done.
void meet_wave(WaveOperation operation, void* request);

/// Ends the process over a kernel that a GPU would hang on or get wrong.
[[noreturn]] void kernel_fault(const char* cause);

}  // namespace stand_in

// Runs a kernel's grid on the calling thread: one group at a time, its threads on fibers.
//
// Each wave runs as far as it can, to the next barrier or wait, before the next wave starts. That
// is as unkind as a GPU may be, so a missing barrier fails in one of the two orders of threads.
// Local memory starts as NaNs in every group.
#pragma once

#include <functional>
#include <span>

#include "tests/emulator/hip/kernel/machine.h"

namespace stand_in {

struct Grid {
    Index groups;
    unsigned group_size;
    unsigned dynamic_local_bytes;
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

/// Called by a kernel's thread, returns when the condition holds. It is tried again whenever no
/// thread can go on.
void await(const std::function<bool()>& condition);

/// In its group. During a wave's operation, it is one of that wave.
int current_thread();

int group_size();

struct LocalStorage {
    std::span<char> declared;
    std::span<char> dynamic;
};

const LocalStorage& local_storage();

void at_group_end(std::function<void()> action);

/// Ends the process over a kernel that a GPU would hang on or get wrong.
[[noreturn]] void kernel_fault(const char* cause);

}  // namespace stand_in

// The one executor, which runs every plan. Whatever is slow (building programs, making kernel
// objects, growing the scratch arena) happens in `prepare`; `run` only launches.
#pragma once

#include <vector>

#include "core/runtime/queue.hpp"
#include "core/runtime/scratch.hpp"

namespace tandem {

/// A plan made ready for one executor.
struct Executable {
    std::vector<Queue::Kernel> kernels;
    bool uses_scratch = false;
};

/// What the caller has set on a handle, which stays when the handle moves to another device.
struct ExecutorSettings {
    Allocator allocator;
    bool profiling = false;
};

class Executor {
public:
    Executor(Queue& queue, const ExecutorSettings& settings) : queue_(queue), settings_(settings) {}

    [[nodiscard]] Queue& queue() const { return queue_; }

    /// Whether the call's pointers are aligned as the plan assumes.
    [[nodiscard]] bool is_aligned(const Plan& plan, const Call& call) const;

    /// Builds the programs of several plans side by side, ahead of `prepare`.
    void build(std::span<const Plan* const> plans);

    [[nodiscard]] Executable prepare(const Plan& plan);
    void run(const Executable& executable, const Call& call);
    /// For the library's own runs, which profiling would slow and the caller should not see.
    void run_unprofiled(const Executable& executable, const Call& call);

    /// Device memory from the caller's allocator, if one is set.
    [[nodiscard]] DeviceBuffer allocate(std::size_t bytes);

    /// The device's time for the latest run with profiling on, summed over its kernels.
    [[nodiscard]] float kernel_milliseconds() const { return kernel_milliseconds_; }

private:
    /// Gives the time that the launches took, if they are profiled.
    float launch_all(const Executable& executable, Call call, bool profiles);

    Queue& queue_;
    const ExecutorSettings& settings_;
    Scratch scratch_;
    float kernel_milliseconds_ = 0;
};

}  // namespace tandem

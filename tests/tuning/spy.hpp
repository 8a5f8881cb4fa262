// Stands between a handle and its backend, to count what the core asks for, to make it fail, and to
// pass the device off as another. Only one spy is at work at a time.
#pragma once

#include <atomic>
#include <functional>
#include <map>

#include "core/runtime/devices.hpp"
#include "tests/harness/support.hpp"

namespace tandem::test {

class Spy {
public:
    /// One entry of the backend's table.
    struct Entry {
        std::atomic<int> successes = 0;
        std::atomic<int> calls_before_failing = 0;
        std::atomic<int> failures_left = 0;

        void fail(int after, int times = 1) {
            calls_before_failing = after;
            failures_left = times;
        }
    };

    /// What a faulty driver may do to a launch.
    enum class Fault { none, skips, refuses };

    /// Reopens the handle, which starts with no program in memory, as in a new process.
    explicit Spy(const support::Handle& handle, std::function<void(DeviceFacts&)> disguise = {});
    Spy(const Spy&) = delete;
    Spy& operator=(const Spy&) = delete;
    ~Spy();

    /// Puts a new handle in the old one's place. Programs and buffers stay.
    void reopen() const;

    Entry allocate;
    Entry release;
    Entry compile;
    Entry load;
    Entry prepare;
    Entry launch;
    Entry stop_clock;
    bool drops_launches = false;
    /// Asked as each kernel is made ready.
    std::function<Fault(const Launch&)> fault_of;
    /// Changes each program's source on its way to the compiler.
    std::function<void(std::string&)> miscompile;
    /// Makes the device's clock give each launch a microsecond, however busy the machine is.
    bool clock_counts_launches = false;
    std::atomic<int> allocations_of_self_checks = 0;
    std::atomic<int> binaries_saved = 0;
    std::atomic<int> kernels_destroyed = 0;
    /// Grows during a search, and at no other time while the caller's buffers serve for Find.
    std::atomic<int> buffers_filled = 0;

private:
    friend struct SpiedTable;

    const support::Handle& handle_;
    std::function<void(DeviceFacts&)> disguise_;
    DeviceChoice real_;
    DeviceChoice spied_;
    int launches_at_start_ = 0;
    const backend::Queue* side_queue_ = nullptr;
    std::map<const backend::Kernel*, Fault> faults_;
};

/// The same, with no spy: the handle forgets all that it has not stored.
void reopen(const support::Handle& handle);

}  // namespace tandem::test

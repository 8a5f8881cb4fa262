// Streams run nothing until something waits for it, so work on the wrong stream, or a missing wait,
// gives a wrong answer every time. A stream that is being captured records its work instead.
#pragma once

#include <deque>
#include <memory>
#include <set>

#include "tests/emulator/hip/runtime.hpp"

namespace stand_in {

using Work = std::function<void()>;

class Stream;

struct Capture {
    unsigned long long id;
    /// In the order of the calls, which is one that every stream in the capture allows.
    std::vector<Work> work;
    /// The streams with work that no other has waited for. At the end only the first may be left.
    std::set<const Stream*> loose_ends;
    bool is_spoilt = false;
};

class Stream : public std::enable_shared_from_this<Stream> {
public:
    enum class Kind { null, blocking, non_blocking };

    Stream(int device, Kind kind) : device_(device), kind_(kind) {}

    static hipStream_t create(Kind kind);
    /// Refuses a stream that was destroyed.
    static Stream& of(hipStream_t handle);
    /// Its work stays queued.
    static void destroy(hipStream_t handle);
    /// Every stream that is in use or has work left.
    static std::vector<std::shared_ptr<Stream>>& all();

    void enqueue(Work work);
    /// Runs the first `count` pieces of work ever queued, if they have not run.
    void run_until(std::size_t count);
    void finish();

    [[nodiscard]] int device() const { return device_; }
    [[nodiscard]] bool is_idle() const { return pending_.empty(); }
    [[nodiscard]] bool is_destroyed() const { return is_destroyed_; }
    [[nodiscard]] std::size_t queued_count() const { return done_ + pending_.size(); }

    std::shared_ptr<Capture> capture;
    /// The stream's own address stands for its latest node in a capture.
    hipGraphNode_t latest_node = reinterpret_cast<hipGraphNode_t>(this);

private:
    void finish_blocking_streams() const;

    int device_;
    Kind kind_;
    bool is_destroyed_ = false;
    std::deque<Work> pending_;
    std::size_t done_ = 0;
};

/// The calling thread's.
hipStreamCaptureMode& capture_mode();

/// For calls that allocate, poll or wait: unless the thread's mode is relaxed, refuses, and spoils
/// the capture, if there is any.
void refuse_while_capturing();

/// Finishes the work of every stream of the current device.
void finish_device();

}  // namespace stand_in

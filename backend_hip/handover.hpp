// Orders a handle's use of its own memory across a change of stream.
//
// By the time of the change the old stream may be destroyed or capturing, so an event is recorded
// straight after each use. Where an event is no use without its stream, the handle's relay stream
// waits for it at once, and the event is recorded again there when it is needed.
//
// An event cannot order work across the edge of a graph capture, so marks made inside a capture are
// kept apart and hold only within it. A graph's replay is its owner's to order.
#pragma once

#include <optional>

#include "backend_hip/check.hpp"

namespace tandem::hip {

using CaptureId = unsigned long long;

/// The capture that a stream is part of, if any.
std::optional<CaptureId> capture_of(hipStream_t stream);

class Handover {
public:
    /// `relay` is from `create_relay`, and outlives this.
    Handover(Context context, hipStream_t relay);

    void mark(hipStream_t stream);

    /// Makes the host wait for the latest mark outside a capture.
    void await();

    /// Makes `stream`, which the handle has just moved to, wait for the marks.
    void pass_to(hipStream_t stream);

    /// Makes up for a wait that `pass_to` had to put off because the stream was being captured.
    void catch_up(hipStream_t stream);

private:
    void mark_queued(hipStream_t stream);

    /// The latest mark outside a capture, as an event that does not depend on the caller's stream.
    const Event& lasting_mark();

    hipStream_t relay_;

    Event queued_mark_;
    bool has_queued_mark_ = false;
    bool is_relayed_ = false;  ///< The relay waits for the mark, which is still the old stream's.
    bool owes_wait_ = false;

    CapturedNodes captured_nodes_;
    Event captured_mark_;  ///< Serves where there are no nodes.
    std::optional<CaptureId> marked_capture_;
};

}  // namespace tandem::hip

#include "backend_hip/handover.hpp"

namespace tandem::hip {
namespace {

void wait_for(const Event& mark, hipStream_t stream) {
    check(hipStreamWaitEvent(stream, mark.get(), 0), "order the new stream after the old");
}

}  // namespace

Handover::Handover(Context context)
    : queued_mark_(create_event(context, hipEventDisableTiming)),
      captured_mark_(create_event(context, hipEventDisableTiming)) {}

void Handover::mark(hipStream_t stream) {
    const std::optional<CaptureId> capture = capture_of(stream);
    const Event& event = capture ? captured_mark_ : queued_mark_;
    check(hipEventRecord(event.get(), stream), "record an event");
    if (capture) {
        marked_capture_ = capture;
    } else {
        has_queued_mark_ = true;
        // This name means another stream to each of the threads that share the handle.
        if (stream == hipStreamPerThread) owes_wait_ = true;
    }
}

void Handover::await() {
    if (has_queued_mark_) check(hipEventSynchronize(queued_mark_.get()), "finish the queued work");
}

void Handover::pass_to(hipStream_t stream) {
    if (marked_capture_ && marked_capture_ == capture_of(stream)) wait_for(captured_mark_, stream);
    owes_wait_ = has_queued_mark_;
    catch_up(stream);
}

void Handover::catch_up(hipStream_t stream) {
    if (!owes_wait_ || capture_of(stream)) return;
    wait_for(queued_mark_, stream);
    owes_wait_ = false;
}

std::optional<CaptureId> capture_of(hipStream_t stream) {
    // The null stream cannot be captured, and asking about it can fail while another is.
    if (stream == nullptr) return std::nullopt;
    hipStreamCaptureStatus status = hipStreamCaptureStatusNone;
    CaptureId id = 0;
    check(hipStreamGetCaptureInfo(stream, &status, &id), "ask whether a stream is being captured");
    return status == hipStreamCaptureStatusNone ? std::nullopt : std::optional(id);
}

}  // namespace tandem::hip

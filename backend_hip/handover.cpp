#include "backend_hip/handover.hpp"

namespace tandem::hip {
namespace {

void record(const Event& mark, hipStream_t stream) {
    check(hipEventRecord(mark.get(), stream), "record an event");
}

void wait_for(const Event& mark, hipStream_t stream) {
    check(hipStreamWaitEvent(stream, mark.get(), 0), "order the new stream after the old");
}

}  // namespace

Handover::Handover(Context context, hipStream_t relay)
    : relay_(relay),
      queued_mark_(create_event(context, hipEventDisableTiming, relay)),
      captured_mark_(create_event(context, hipEventDisableTiming, relay)) {}

void Handover::mark(hipStream_t stream) {
    const std::optional<CaptureId> capture = capture_of(stream);
    if (!capture) {
        mark_queued(stream);
        return;
    }
    list_captured_nodes(stream, captured_nodes_);
    if (captured_nodes_.empty()) record(captured_mark_, stream);
    marked_capture_ = capture;
}

void Handover::mark_queued(hipStream_t stream) {
    record(queued_mark_, stream);
    has_queued_mark_ = true;
    // The null stream can be neither destroyed nor captured.
    is_relayed_ = relay_ != nullptr && stream != nullptr;
    if (is_relayed_) wait_for(queued_mark_, relay_);
    // This name means another stream to each of the threads that share the handle.
    if (stream == hipStreamPerThread) owes_wait_ = true;
}

const Event& Handover::lasting_mark() {
    if (is_relayed_) record(queued_mark_, relay_);
    is_relayed_ = false;
    return queued_mark_;
}

void Handover::await() {
    if (!has_queued_mark_) return;
    check(hipEventSynchronize(lasting_mark().get()), "finish the queued work");
}

void Handover::pass_to(hipStream_t stream) {
    if (marked_capture_ && marked_capture_ == capture_of(stream)) {
        if (captured_nodes_.empty()) {
            wait_for(captured_mark_, stream);
        } else {
            follow_captured_nodes(stream, captured_nodes_);
        }
    }
    owes_wait_ = has_queued_mark_;
    catch_up(stream);
}

void Handover::catch_up(hipStream_t stream) {
    if (!owes_wait_ || capture_of(stream)) return;
    wait_for(lasting_mark(), stream);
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

// HIP's calls for events. As ROCm's do, an event points at the stream of its latest record, and
// some calls look there whether or not that stream still exists.

#include <chrono>

#include "tests/emulator/hip/release.hpp"
#include "tests/emulator/hip/stream.hpp"

using stand_in::enter;
using stand_in::has_trap_of;
using stand_in::require;
using stand_in::Stream;

namespace {

using Clock = std::chrono::steady_clock;

/// A place in a stream's work, or in a capture.
struct Record {
    std::shared_ptr<Stream> stream;
    std::shared_ptr<stand_in::Capture> capture;
    std::size_t work_before = 0;
    std::shared_ptr<Clock::time_point> time = std::make_shared<Clock::time_point>();

    void reach() const {
        if (stream) stream->run_until(work_before);
    }

    void follow_pointer() const {
        if (stream && stream->is_destroyed()) stand_in::crash("an event outlived its stream");
    }
};

struct Event {
    int device;
    bool is_timed;
    Record latest;
};

Event& event_of(hipEvent_t handle) {
    require(handle != nullptr, hipErrorInvalidHandle);
    return *reinterpret_cast<Event*>(handle);
}

Clock::time_point time_of(const Event& event) {
    require(event.is_timed && event.latest.stream && !event.latest.capture, hipErrorInvalidHandle);
    require(*event.latest.time != Clock::time_point{}, hipErrorNotReady);
    return *event.latest.time;
}

/// Waiting for a captured event draws a stream into that capture.
void join_capture(Stream& stream, const Record& record) {
    require(record.stream->capture == record.capture);
    require(!stream.capture || stream.capture == record.capture, hipErrorStreamCaptureIsolation);
    stream.capture = record.capture;
    stream.capture->loose_ends.erase(record.stream.get());
}

}  // namespace

hipError_t hipEventCreateWithFlags(hipEvent_t* event, unsigned flags) {
    return enter([&] {
        *event = reinterpret_cast<hipEvent_t>(
            new Event{.device = stand_in::current_device(),
                      .is_timed = (flags & hipEventDisableTiming) == 0});
    });
}

hipError_t hipEventCreate(hipEvent_t* event) {
    return hipEventCreateWithFlags(event, hipEventDefault);
}

hipError_t hipEventDestroy(hipEvent_t event) {
    return enter([&] {
        // Many sound programs destroy their streams first, so this trap is not there by default.
        if (stand_in::release() == stand_in::Release{5, 6}) event_of(event).latest.follow_pointer();
        delete &event_of(event);
    });
}

hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream) {
    return enter([&] {
        Stream& recorded = Stream::of(stream);
        require(event_of(event).device == recorded.device(), hipErrorInvalidHandle);
        Record record{.stream = recorded.shared_from_this(), .capture = recorded.capture};
        const bool was_idle = recorded.is_idle();
        recorded.enqueue([time = record.time] { *time = Clock::now(); });
        record.work_before = recorded.queued_count();
        // No work is hurried by this, and a stream that ends with a record can be forgotten.
        if (was_idle) record.reach();
        event_of(event).latest = record;
    });
}

hipError_t hipEventSynchronize(hipEvent_t event) {
    return enter([&] {
        if (has_trap_of({5, 0}, {6, 4})) event_of(event).latest.follow_pointer();
        stand_in::refuse_while_capturing();
        event_of(event).latest.reach();
    });
}

// Nothing runs by itself, so a loop that polls would never end.
hipError_t hipEventQuery(hipEvent_t event) {
    return hipEventSynchronize(event);
}

hipError_t hipEventElapsedTime(float* milliseconds, hipEvent_t start, hipEvent_t stop) {
    return enter([&] {
        const auto elapsed = time_of(event_of(stop)) - time_of(event_of(start));
        *milliseconds = std::chrono::duration<float, std::milli>(elapsed).count();
    });
}

hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned /*flags*/) {
    return enter([&] {
        Stream& waiting = Stream::of(stream);
        const Record& record = event_of(event).latest;
        if (has_trap_of({5, 7}, {5, 7}) || has_trap_of({6, 1}, {6, 1})) record.follow_pointer();
        if (record.capture) {
            join_capture(waiting, record);
        } else if (record.stream) {
            require(!waiting.capture && !record.stream->capture, hipErrorStreamCaptureIsolation);
            waiting.enqueue([record] { record.reach(); });
        }
    });
}

#include "tests/emulator/hip/stream.hpp"

#include <algorithm>

namespace stand_in {

std::vector<std::shared_ptr<Stream>>& Stream::all() {
    // The null streams come first, in the order of their devices.
    static auto& streams = *new std::vector([] {
        std::vector<std::shared_ptr<Stream>> null_streams(devices().size());
        for (int device = 0; auto& stream : null_streams) {
            stream = std::make_shared<Stream>(device++, Kind::null);
        }
        return null_streams;
    }());
    return streams;
}

hipStream_t Stream::create(Kind kind) {
    require(!devices().empty(), hipErrorNoDevice);
    all().push_back(std::make_shared<Stream>(current_device(), kind));
    return reinterpret_cast<hipStream_t>(all().back().get());
}

Stream& Stream::of(hipStream_t handle) {
    require(!devices().empty(), hipErrorNoDevice);
    if (handle == nullptr) return *all()[current_device()];
    const auto found =
        std::ranges::find(all(), reinterpret_cast<Stream*>(handle), &std::shared_ptr<Stream>::get);
    require(found != all().end() && !(*found)->is_destroyed_, hipErrorInvalidHandle);
    return **found;
}

void Stream::destroy(hipStream_t handle) {
    require(handle != nullptr, hipErrorInvalidHandle);
    of(handle).is_destroyed_ = true;
    std::erase_if(all(), [](const std::shared_ptr<Stream>& stream) {
        return stream->is_destroyed_ && stream->pending_.empty();
    });
}

void Stream::enqueue(Work work) {
    if (capture) {
        require(!capture->is_spoilt, hipErrorStreamCaptureInvalidated);
        capture->work.push_back(std::move(work));
        capture->loose_ends.insert(this);
        return;
    }
    pending_.push_back(std::move(work));
    // The blocking streams must wait for the null stream, which they do if it is never behind.
    if (kind_ == Kind::null) finish();
}

void Stream::run_until(std::size_t count) {
    while (done_ < count) {
        pending_.front()();
        pending_.pop_front();
        ++done_;
    }
}

void Stream::finish() {
    if (kind_ == Kind::null) finish_blocking_streams();
    run_until(queued_count());
}

void Stream::finish_blocking_streams() const {
    for (const auto& stream : all()) {
        if (stream->device_ != device_ || stream->kind_ != Kind::blocking) continue;
        if (stream->capture) refuse_while_capturing();
        stream->run_until(stream->queued_count());
    }
}

hipStreamCaptureMode& capture_mode() {
    thread_local hipStreamCaptureMode mode = hipStreamCaptureModeGlobal;
    return mode;
}

void refuse_while_capturing() {
    if (capture_mode() == hipStreamCaptureModeRelaxed) return;
    bool is_capturing = false;
    for (const auto& stream : Stream::all()) {
        if (!stream->capture) continue;
        stream->capture->is_spoilt = true;
        is_capturing = true;
    }
    require(!is_capturing, hipErrorStreamCaptureUnsupported);
}

void finish_device() {
    refuse_while_capturing();
    for (const auto& stream : Stream::all()) {
        if (stream->device() == current_device()) stream->finish();
    }
}

}  // namespace stand_in

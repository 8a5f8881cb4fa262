// While any stream is being captured, a thread's allocations and waits fail and spoil the capture.
// Work that is no part of the graph may make them in the relaxed mode.
#pragma once

#include "backend_hip/platform.hpp"

namespace tandem::hip {

/// Puts its thread in that mode for as long as it lives.
class RelaxedCapture {
public:
    explicit RelaxedCapture(Context context) : context_(context) { exchange(); }
    RelaxedCapture(const RelaxedCapture&) = delete;
    RelaxedCapture& operator=(const RelaxedCapture&) = delete;
    ~RelaxedCapture() { exchange(); }

private:
    void exchange() noexcept {
        const ContextScope scope(context_);
        static_cast<void>(hipThreadExchangeStreamCaptureMode(&mode_));
    }

    Context context_;
    hipStreamCaptureMode mode_ = hipStreamCaptureModeRelaxed;
};

}  // namespace tandem::hip

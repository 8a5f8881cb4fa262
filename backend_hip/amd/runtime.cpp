// Contexts and launches on AMD's own runtime, which are the same whatever the GPU.

#include "backend_hip/check.hpp"

namespace tandem::hip {

Context context_of(int device) {
    return device;
}

// A failure here shows in the call that the scope surrounds.
ContextScope::ContextScope(Context context) noexcept : entered_(context) {
    static_cast<void>(hipGetDevice(&previous_));
    if (previous_ != entered_) static_cast<void>(hipSetDevice(entered_));
}

ContextScope::~ContextScope() {
    if (previous_ != entered_) static_cast<void>(hipSetDevice(previous_));
}

int device_of(hipStream_t stream) {
    int device = 0;
    if (stream == nullptr) {
        check(hipGetDevice(&device), "tell the current device");
    } else {
        device = hipGetStreamDeviceId(stream);
        require(device >= 0, "the stream is not a valid hipStream_t");
    }
    return device;
}

hipError_t launch(const Launchable& kernel, void** arguments, hipStream_t stream) {
    const auto groups = [&](int axis) { return static_cast<unsigned>(kernel.grid.groups[axis]); };
    return hipModuleLaunchKernel(kernel.function, groups(0), groups(1), groups(2),
                                 kernel.grid.group_size, 1, 1, kernel.dynamic_local_bytes, stream,
                                 arguments, nullptr);
}

}  // namespace tandem::hip

// The calls to AMD's own runtime that are the same whatever the GPU.
#include "backend_hip/amd/runtime.hpp"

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

DeviceFacts reported_facts(int device) {
    hipDeviceProp_t properties{};
    check(hipGetDeviceProperties(&properties, device), "describe a device");
    // Code built without the features, as in "gfx90a:xnack-", runs however they are set.
    const std::string_view target = properties.gcnArchName;
    return {
        .model = properties.name,
        .architecture = std::string(target.substr(0, target.find(':'))),
        .has_double = true,
        .compute_units = properties.multiProcessorCount,
        .max_group_size = properties.maxThreadsPerBlock,
        .wave_width = properties.warpSize,
        .memory_bytes = static_cast<int64_t>(properties.totalGlobalMem),
        .cache_bytes = properties.l2CacheSize,
        .local_bytes = static_cast<int64_t>(properties.sharedMemPerBlock),
        .large_local_bytes = static_cast<int64_t>(properties.sharedMemPerBlock),
        .buffers_are_addresses = true,
    };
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

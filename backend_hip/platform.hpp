// HIP has two platforms. The backend is written in HIP's calls, which are AMD's own or are mapped
// onto CUDA's; the few things that differ by more than spelling are declared here, and defined in
// amd/ and nvidia/.
#pragma once

#include <string>
#include <vector>

#ifdef __HIP_PLATFORM_AMD__
#include <hip/hip_runtime_api.h>
#include <hip/hiprtc.h>
#else
#include "backend_hip/nvidia/hip_on_cuda.hpp"
#endif

#include "core/runtime/device_facts.hpp"
#include "core/runtime/plan.hpp"

namespace tandem::hip {

/// What a thread must have current for its calls to reach a device.
#ifdef __HIP_PLATFORM_AMD__
using Context = int;
#else
using Context = CUcontext;
#endif

Context context_of(int device);

/// Makes a context current, and gives the thread its own back afterwards.
class ContextScope {
public:
    explicit ContextScope(Context context) noexcept;
    ContextScope(const ContextScope&) = delete;
    ContextScope& operator=(const ContextScope&) = delete;
    ~ContextScope();

private:
    Context entered_;
    Context previous_{};
};

/// What to check when there is no device.
extern const char* const advice_without_device;

DeviceFacts describe_device(int device);

/// The null stream is that of the calling thread's current device.
int device_of(hipStream_t stream);

/// Fails if the installed compiler cannot build for the device.
std::vector<std::string> compiler_options(const DeviceFacts& device, bool uses_warpgroup_unit);

/// Lets a kernel have its LARGE_LOCAL_STORAGE, and returns the bytes to ask for at each launch.
unsigned grant_large_local_storage(hipFunction_t function, int bytes);

/// A kernel with all that its launches share.
struct Launchable {
    hipFunction_t function;
    Grid grid;
    unsigned dynamic_local_bytes;
    bool starts_early;
};

hipError_t launch(const Launchable& kernel, void** arguments, hipStream_t stream);

/// A tensor map as a kernel receives it.
struct alignas(128) TensorMap {
    std::array<std::byte, 128> bytes{};
};

TensorMap encode_tensor_map(const TensorMapArgument& recipe, const void* buffer);

}  // namespace tandem::hip

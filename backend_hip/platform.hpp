// HIP has two platforms. The backend is written in HIP's calls, which are looked up in ROCm or are
// mapped onto CUDA's; the few things that differ by more than spelling are declared here, and
// defined in amd/ and nvidia/.
#pragma once

#include <string>
#include <vector>

#ifdef __HIP_PLATFORM_AMD__
#include "backend_hip/amd/hip_on_rocm.hpp"
#else
#include "backend_hip/nvidia/hip_on_cuda.hpp"
#endif

#include "core/runtime/backend.hpp"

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

/// A stream for a handle's own use, on a platform whose events cannot be used once their stream is
/// destroyed or while it is being captured. Null on any other.
hipStream_t create_relay(Context context);

using CapturedNodes = std::vector<hipGraphNode_t>;

/// The latest nodes of a stream that is being captured, which outlast the stream. Gives none where
/// an event should mark that place instead.
void list_captured_nodes(hipStream_t stream, CapturedNodes& nodes);

/// Makes a stream's next work depend on nodes of the same capture.
void follow_captured_nodes(hipStream_t stream, CapturedNodes& nodes);

/// See backend::Table.
std::optional<backend::MiopenVersion> bundled_miopen();

/// See backend::QueueFacts.
extern const int most_builds_at_once;

std::vector<std::string> compiler_options(const DeviceFacts& device, bool uses_warpgroup_unit);

/// Lets a kernel have its LARGE_LOCAL_STORAGE, and returns the bytes to ask for at each launch.
unsigned grant_large_local_storage(hipFunction_t function, int bytes);

/// A kernel with all that its launches share.
struct Launchable {
    hipFunction_t function;
    Grid grid;
    unsigned dynamic_local_bytes;
    bool is_dependent_launch;
};

hipError_t launch(const Launchable& kernel, void** arguments, hipStream_t stream);

/// A tensor map as a kernel receives it.
struct alignas(128) TensorMap {
    std::array<std::byte, 128> bytes{};
};

TensorMap encode_tensor_map(const TensorMapArgument& recipe, const void* buffer);

}  // namespace tandem::hip

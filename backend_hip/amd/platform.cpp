// AMD's GPUs, as ROCm 5 to 7 describe them and build for them.

#include "backend_hip/amd/architectures.hpp"
#include "backend_hip/check.hpp"

namespace tandem::hip {
namespace {

/// As major * 10^7 + minor * 10^5 + patch. hiprtcVersion does not follow ROCm's releases.
int runtime_version() {
    int version = 0;
    check(hipRuntimeGetVersion(&version), "tell its version");
    return version;
}

}  // namespace

const char* const advice_without_device =
    "it needs an AMD GPU, the amdgpu driver, and access to /dev/kfd (the group `render`)";

DeviceFacts describe_device(int device) {
    hipDeviceProp_t properties{};
    check(hipGetDeviceProperties(&properties, device), "describe a device");
    // Code built without the features, as in "gfx90a:xnack-", runs however they are set.
    const std::string_view target = properties.gcnArchName;
    const std::string architecture(target.substr(0, target.find(':')));
    const int version = runtime_version();
    const Release release{version / 10'000'000, version / 100'000 % 100};
    return {
        .model = properties.name,
        .architecture = architecture,
        .driver = fmt::format("HIP {}", version),
        .obstacle = compiler_obstacle(architecture, release),
        .has_double = true,
        .compute_units = properties.multiProcessorCount,
        .max_group_size = properties.maxThreadsPerBlock,
        .wave_width = properties.warpSize,
        .memory_bytes = static_cast<int64_t>(properties.totalGlobalMem),
        .cache_bytes = properties.l2CacheSize,
        .local_bytes = static_cast<int64_t>(properties.sharedMemPerBlock),
        .large_local_bytes = static_cast<int64_t>(properties.sharedMemPerBlock),
        .matrix_unit = matrix_unit_of(architecture),
        .buffers_are_addresses = true,
    };
}

std::vector<std::string> compiler_options(const DeviceFacts& device, bool /*uses_warpgroup_unit*/) {
    // hipRTC kills the process when it is given an architecture that it does not know.
    if (!device.obstacle.empty()) throw Error(miopenStatusUnsupportedOp, device.obstacle);
    return {"--offload-arch=" + device.architecture, "-O3", "-std=c++17"};
}

// AMD's kernels may declare all of a group's local memory themselves.
unsigned grant_large_local_storage(hipFunction_t /*function*/, int /*bytes*/) {
    return 0;
}

TensorMap encode_tensor_map(const TensorMapArgument& /*recipe*/, const void* /*buffer*/) {
    fail(miopenStatusInternalError, "a plan with a tensor map was made for an AMD GPU");
}

}  // namespace tandem::hip

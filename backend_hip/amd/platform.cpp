// AMD's GPUs, as ROCm 5 to 7 describe them and build for them.

#include "backend_hip/amd/architectures.hpp"
#include "backend_hip/amd/runtime.hpp"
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
    DeviceFacts facts = reported_facts(device);
    const int version = runtime_version();
    const Release release{version / 10'000'000, version / 100'000 % 100};
    facts.driver = fmt::format("HIP {}", version);
    facts.obstacle = compiler_obstacle(facts.architecture, release);
    facts.matrix_unit = matrix_unit_of(facts.architecture);
    return facts;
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

// AMD's GPUs, as ROCm 5 to 7 describe them and build for them.

#include "backend_hip/amd/architectures.hpp"
#include "backend_hip/amd/runtime.hpp"
#include "backend_hip/check.hpp"
#include "core/runtime/amd_facts.hpp"

namespace tandem::hip {

const char* const advice_without_device =
    "it needs an AMD GPU, the amdgpu driver, and access to /dev/kfd (the group `render`)";

// Every call of hipRTC holds one lock from its start to its end.
const int most_builds_at_once = 1;

DeviceFacts describe_device(int device) {
    // A runtime without its compiler is no backend, and should say so before it is chosen.
    static_cast<void>(hiprtc_library());
    DeviceFacts facts = reported_facts(device);
    facts.driver = fmt::format("HIP {}", runtime_version());
    facts.obstacle =
        compiler_obstacle(facts.architecture, compiler_architectures(), Release::of_runtime());
    add_amd_facts(facts, facts.architecture);
    return facts;
}

std::vector<std::string> compiler_options(const DeviceFacts& device, bool /*uses_warpgroup_unit*/) {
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

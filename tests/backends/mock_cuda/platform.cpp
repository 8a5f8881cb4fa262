// What the NVIDIA platform makes of GPUs, drivers and compilers that do not go together.

#include <gtest/gtest.h>

#include "backend_hip/compiler.hpp"
#include "backend_hip/kernel.hpp"

namespace {

struct Machine {
    int capability = 90;
    int driver = 13'000;
};

Machine machine;
constexpr std::array compiler_capabilities{75, 80, 86, 90, 100};
unsigned launch_attributes = 0;

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): CUDA abbreviates.

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute name, CUdevice /*device*/) {
    *value = name == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR ? machine.capability % 10
                                                                  : machine.capability / 10;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char* /*name*/, int /*length*/, CUdevice /*device*/) {
    return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(std::size_t* /*bytes*/, CUdevice /*device*/) {
    return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int* version) {
    *version = machine.driver;
    return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule* /*module*/, const void* /*code*/) {
    return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction* /*function*/, CUmodule /*module*/, const char* /*name*/) {
    return CUDA_SUCCESS;
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction /*function*/,
                          void** /*arguments*/, void** /*extra*/) {
    launch_attributes = config->numAttrs;
    return CUDA_SUCCESS;
}

nvrtcResult nvrtcVersion(int* major, int* minor) {
    *major = 13;
    *minor = 1;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetNumSupportedArchs(int* count) {
    *count = compiler_capabilities.size();
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetSupportedArchs(int* capabilities) {
    std::ranges::copy(compiler_capabilities, capabilities);
    return NVRTC_SUCCESS;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)

namespace tandem::test {
namespace {

DeviceFacts facts_on(Machine made_up) {
    machine = made_up;
    return hip::describe_device(0);
}

TEST(MockCuda, AGpuThatTheCompilerDoesNotKnowIsUnusable) {
    EXPECT_EQ(facts_on({.capability = 90}).obstacle, "");
    EXPECT_NE(facts_on({.capability = 120}).obstacle.find("a later CUDA"), std::string::npos);
    const DeviceFacts volta = facts_on({.capability = 70});
    EXPECT_EQ(volta.obstacle,
              "NVRTC 13.1 cannot compile for sm_70; build Tandem with an earlier CUDA toolkit, or "
              "use this GPU through OpenCL");
    EXPECT_THROW(hip::compile("", volta, false), Error);
}

TEST(MockCuda, ADriverMustBeOfTheCompilersMajorVersionOrLater) {
    EXPECT_TRUE(facts_on({.driver = 12'080}).obstacle.starts_with("the driver is for CUDA 12.8"));
    EXPECT_EQ(facts_on({.driver = 13'000}).obstacle, "");
    EXPECT_EQ(facts_on({.driver = 14'000}).obstacle, "");
}

TEST(MockCuda, KernelsStartEarlyOnlyFromHopperOn) {
    const backend::Program program(nullptr, "");
    const Launch launch{.kernel = "early", .grid = {32}, .is_dependent_launch = true};
    for (const int capability : {90, 86, 100, 75}) {
        backend::Kernel(program, launch, facts_on({.capability = capability})).launch({}, nullptr);
        EXPECT_EQ(launch_attributes, capability >= 90 ? 1 : 0) << capability;
    }
}

}  // namespace
}  // namespace tandem::test

/** @file
 * Preloaded, it gives the real OpenCL driver a fault. FAULT says which, and FAULTY names the kernel
 * that has it. */
#include <dlfcn.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <iostream>
#include <string>
#include <string_view>

#include <CL/cl.h>

namespace {

std::string_view variable(const char* name) {
    const char* value = std::getenv(name);
    return value != nullptr ? value : "";
}

/** Nothing for another kernel. */
std::string_view fault_of(cl_kernel kernel) {
    std::array<char, 256> name{};
    clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, name.size(), name.data(), nullptr);
    return variable("FAULTY") == name.data() ? variable("FAULT") : "";
}

[[noreturn]] void crash() {
    std::cerr << "assertion failed in " + std::string(variable("HOME")) + "/driver.c\n";
    std::abort();
}

}  // namespace

#define REAL(function) reinterpret_cast<decltype(&(function))>(dlsym(RTLD_NEXT, #function))

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)

cl_int clGetPlatformIDs(cl_uint room, cl_platform_id* platforms, cl_uint* count) {
    if (variable("FAULT") == "crashes_at_once") crash();
    return REAL(clGetPlatformIDs)(room, platforms, count);
}

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id* devices,
                      const char* options, void(CL_CALLBACK* notify)(cl_program, void*),
                      void* data) {
    std::size_t bytes = 0;
    clGetProgramInfo(program, CL_PROGRAM_SOURCE, 0, nullptr, &bytes);
    std::string source(bytes, '\0');
    clGetProgramInfo(program, CL_PROGRAM_SOURCE, bytes, source.data(), nullptr);
    if (variable("FAULT") == "crashes_compiler" &&
        source.find(variable("FAULTY")) != std::string::npos) {
        crash();
    }
    return REAL(clBuildProgram)(program, count, devices, options, notify, data);
}

cl_int clGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id device,
                                cl_kernel_work_group_info what, std::size_t bytes, void* value,
                                std::size_t* written) {
    const cl_int status =
        REAL(clGetKernelWorkGroupInfo)(kernel, device, what, bytes, value, written);
    if (what == CL_KERNEL_WORK_GROUP_SIZE && fault_of(kernel) == "has_small_groups") {
        *static_cast<std::size_t*>(value) = 16;
    }
    if (what == CL_KERNEL_LOCAL_MEM_SIZE && fault_of(kernel) == "lacks_local_memory") {
        *static_cast<cl_ulong*>(value) = cl_ulong{1} << 40U;
    }
    return status;
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint axes,
                              const std::size_t* offsets, const std::size_t* threads,
                              const std::size_t* group, cl_uint event_count, const cl_event* events,
                              cl_event* event) {
    const std::string_view fault = fault_of(kernel);
    if (fault == "is_skipped")
        return clEnqueueMarkerWithWaitList(queue, event_count, events, event);
    if (fault == "is_refused") return CL_OUT_OF_RESOURCES;
    if (fault == "crashes") crash();
    if (fault == "hangs") pause();
    return REAL(clEnqueueNDRangeKernel)(queue, kernel, axes, offsets, threads, group, event_count,
                                        events, event);
}

// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)

#include "backend_opencl/program.hpp"

#include <algorithm>

#include <boost/algorithm/string/replace.hpp>

namespace tandem::opencl {
namespace {

std::string build_log(const compute::program& program, const compute::device& device) {
    constexpr std::size_t max_length = 2000;
    return program.get_build_info<std::string>(CL_PROGRAM_BUILD_LOG, device).substr(0, max_length);
}

/// Boost.Compute would build for every device of the context.
compute::program build(compute::program program, const compute::device& device) {
    // Warnings are off because some drivers print them on the caller's stderr.
    const cl_int status =
        clBuildProgram(program, 1, &device.get(), "-cl-std=CL1.2 -w", nullptr, nullptr);
    if (status != CL_SUCCESS && status != CL_OUT_OF_HOST_MEMORY) {
        fail(miopenStatusUnknownError, "OpenCL could not build a kernel ({}): {}",
             compute::opencl_error::to_string(status), build_log(program, device));
    }
    check(status, "build a kernel");
    return program;
}

}  // namespace

compute::program build_source(const compute::context& context, const compute::device& device,
                              const std::string& source) {
    return build(compute::program::create_with_source(source, context), device);
}

compute::program build_binary(const compute::context& context, const compute::device& device,
                              const std::string& binary) {
    const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
    const std::size_t size = binary.size();
    cl_int status = CL_SUCCESS;
    cl_program program =
        clCreateProgramWithBinary(context, 1, &device.get(), &size, &bytes, nullptr, &status);
    check(status, "load a compiled kernel");
    return build(compute::program(program, /*retain=*/false), device);
}

std::string binary_of(const compute::program& program, const compute::device& device) {
    const std::vector<compute::device> devices = program.get_devices();
    const auto place = std::ranges::find(devices, device) - devices.begin();
    const auto sizes = program.get_info<std::vector<std::size_t>>(CL_PROGRAM_BINARY_SIZES);

    std::string binary(sizes.at(place), '\0');
    std::vector<char*> destinations(devices.size(), nullptr);
    destinations[place] = binary.data();
    check(clGetProgramInfo(program, CL_PROGRAM_BINARIES, destinations.size() * sizeof(char*),
                           static_cast<void*>(destinations.data()), nullptr),
          "read a compiled kernel");
    return binary;
}

std::string compile_for_sm_90a(const compute::context& context, const compute::device& device,
                               const std::string& source) {
    std::string ptx = binary_of(build_source(context, device, source), device);
    boost::algorithm::replace_first(ptx, ".target sm_90", ".target sm_90a");
    boost::algorithm::replace_all(ptx, "//sm_90a ", "");
    // The assembler honours `setmaxnreg` only if it knows how many registers a thread starts with.
    boost::algorithm::replace_all(ptx, ".reqntid", ".minnctapersm 1 .reqntid");
    return ptx;
}

}  // namespace tandem::opencl

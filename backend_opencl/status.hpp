// For the OpenCL calls that Boost.Compute does not wrap, or wraps at too high a cost.
#pragma once

#include <string_view>

#include <boost/compute/exception/opencl_error.hpp>

#include "core/error.hpp"

namespace tandem::opencl {

namespace compute = boost::compute;

inline void check(cl_int status, std::string_view action) {
    if (status == CL_SUCCESS) return;
    const bool out_of_memory =
        status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_HOST_MEMORY;
    fail(out_of_memory ? miopenStatusAllocFailed : miopenStatusUnknownError,
         "OpenCL could not {}: {}", action, compute::opencl_error::to_string(status));
}

/// Callers pass a cl_mem itself as a pointer, whether or not it will be written.
inline cl_mem memory_of(const void* buffer) {
    return static_cast<cl_mem>(const_cast<void*>(buffer));
}

}  // namespace tandem::opencl

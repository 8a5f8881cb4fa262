// What PoCL, the usual driver for CPUs, needs of its process.
#pragma once

#include <boost/compute/context.hpp>

#include "backend_opencl/status.hpp"

namespace tandem::opencl {

bool is_pocl(const compute::device& device);

/// PoCL offers no device, or builds nothing, unless it can write programs to its cache folder and
/// run them from there. If that folder will not do, this names a private temporary one in
/// POCL_CACHE_DIR. It must precede the first OpenCL call, and says whether PoCL has a folder.
bool provide_pocl_cache();

/// The stack of PoCL's threads, which a client may have started before this library was loaded.
std::size_t pocl_stack_bytes(const compute::context& context, const compute::device& device);

}  // namespace tandem::opencl

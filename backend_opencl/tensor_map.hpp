// Tensor maps for Hopper's copy engine. A map is written once, when its launch is prepared, and the
// kernel points it at the call's buffer. So a warm call needs no launch of its own for it, and
// nothing is remembered of a cl_mem, whose value the driver may reuse.
#pragma once

#include <boost/compute/buffer.hpp>
#include <boost/compute/kernel.hpp>

#include "backend_opencl/status.hpp"
#include "core/runtime/backend.hpp"

namespace tandem::opencl {

/// Whether sm_90a programs can be built for this device. It is tried once for each.
bool probe_sm_90a(const compute::context& context, const compute::device& device);

/// Queues the writing of a map.
compute::buffer make_tensor_map(backend::Queue& queue, const TensorMapArgument& recipe);

}  // namespace tandem::opencl

// The OpenCL devices of all platforms, and their facts.
#pragma once

#include <vector>

#include <boost/compute/context.hpp>
#include <boost/compute/device.hpp>

#include "backend_opencl/status.hpp"
#include "core/runtime/device_facts.hpp"

namespace tandem::opencl {

/// In the order of their indices. Fails, saying what to install, if there is none.
const std::vector<compute::device>& all_devices();

/// A sub-device has the index of the device that it is part of.
int index_of(const compute::device& device);

/// The context that all handles without a queue of the caller's share, and with it their programs.
compute::context own_context(int device_index);

/// All that can be learnt without building a program.
DeviceFacts facts_of(const compute::device& device);

}  // namespace tandem::opencl

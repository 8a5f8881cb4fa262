// Plans, which repeat the work of a kernel that is written in Python without running any Python. At
// batch 1 the host's time is all that counts.
//
// A kernel's first call of each signature records a plan: the settings that it reads, the functions
// that make its tensors, and its calls of the library. Later calls replay that on their own
// tensors. A signature is all of a call's arguments but the addresses of its arrays.
#pragma once

#include <nanobind/nanobind.h>

namespace tandem::python {

/// tandem/_native.pyi describes the classes Plan and Kernel.
void define_plans(nanobind::module_& module);

}  // namespace tandem::python

// Mesa's OpenCL driver, rusticl, miscompiles copies of structs. Its removal of dead stores does not
// see that a copy of bytes reads its source, so in 25.0 `a.x = 1; b = a; a.x = 2;` leaves `b.x`
// undefined. Clang makes such a copy of every struct that is assigned, or passed to a function that
// is inlined, and an unrolled loop supplies the second store. No spelling of a kernel is safe from
// that, but a copy that has a type is. So the copies are given theirs before the driver optimises
// them.
//
// This can go when every Mesa that is still in use passes tools/check-drivers without it.
#pragma once

#include <string>

#include <boost/compute/device.hpp>

namespace tandem::opencl {

bool is_rusticl(const boost::compute::device& device);

/// Takes and gives the binary of a program that is compiled but not yet linked.
std::string with_safe_copies(const std::string& binary);

}  // namespace tandem::opencl

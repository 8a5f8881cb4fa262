/** @file
 * A handle, buffers on its device, and the names of the solvers that it runs. */
#pragma once

#include "support/owned.hpp"

namespace tandem::support {

std::string solver_name(std::uint64_t id);

}  // namespace tandem::support

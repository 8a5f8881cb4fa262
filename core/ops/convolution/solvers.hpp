// The convolution's solvers, which have the ids 1 to 99.
#pragma once

#include <span>

#include "core/solver/solver.hpp"

namespace tandem::convolution {

std::span<const Solver* const> solvers();

}  // namespace tandem::convolution

// The solvers of batch-norm training and backward, which have the ids 200 to 299.
#pragma once

#include <span>

#include "core/solver/solver.hpp"

namespace tandem::batch_norm {

std::span<const Solver* const> solvers();

}  // namespace tandem::batch_norm

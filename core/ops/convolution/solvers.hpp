// The convolution's solvers, which have the ids 1 to 99.
#pragma once

#include <span>

#include "core/solver/solver.hpp"

namespace tandem::convolution {

extern const Solver cpu_vector_solver;
extern const Solver general_solver;
extern const Solver hopper_solver;
extern const Solver hopper_weights_solver;
extern const Solver matrix_solver;
extern const Solver tiled_solver;

std::span<const Solver* const> solvers();

}  // namespace tandem::convolution

// The convolution's solvers, which have the ids 1 to 99.
#pragma once

#include <span>

#include "core/solver/solver.hpp"

namespace tandem::convolution {

extern const Solver cpu_depthwise_solver;
extern const Solver cpu_vector_solver;
extern const Solver cpu_winograd_solver;
extern const Solver depthwise_solver;
extern const Solver depthwise_weights_solver;
extern const Solver direct_solver;
extern const Solver explicit_gemm_solver;
extern const Solver general_solver;
extern const Solver hopper_solver;
extern const Solver hopper_weights_solver;
extern const Solver matrix_solver;
extern const Solver pointwise_solver;
extern const Solver tiled_solver;
extern const Solver winograd_3x3_solver;
extern const Solver winograd_rxs_solver;

std::span<const Solver* const> solvers();

}  // namespace tandem::convolution

// The solvers of element-wise problems, which have the ids 100 to 199.
#pragma once

#include <span>

#include "core/ops/elementwise/problem.hpp"
#include "core/solver/solver.hpp"

namespace tandem::elementwise {

std::span<const Solver* const> solvers();

/// What a solver needs that builds a program for each variant.
Requirement worth_a_program(const Tensor& data);

/// A program with the definitions that all of them need.
ProgramSpec program_for(std::string_view file, const Problem& problem, int threads, int lanes);

ScalarsArgument factors_of(const Problem& problem);

}  // namespace tandem::elementwise

// Every operator's solvers, for looking one up by id or by name.
#pragma once

#include <string_view>
#include <vector>

#include "core/solver/solver.hpp"

namespace tandem {

const std::vector<const Solver*>& all_solvers();

/// Null if there is none.
const Solver* find_solver(SolverId id);
const Solver* find_solver(std::string_view name);

}  // namespace tandem

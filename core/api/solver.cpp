// The names of solvers.
#include <miopen/solver.h>

#include "core/api/door.hpp"
#include "core/ops/registry.hpp"

using namespace tandem;
using namespace tandem::api;

miopenStatus_t miopenGetSolverName(uint64_t solverId, char* nameBuf, size_t nameBufLen) {
    return guard(__func__, [&] {
        const Solver* solver = find_solver(solverId);
        require(solver != nullptr, "{} is not the id of a solver", solverId);
        require(solver->name.size() < nameBufLen, "the name {} does not fit in {} bytes",
                solver->name, nameBufLen);
        *std::ranges::copy(solver->name, not_null(nameBuf, "nameBuf")).out = '\0';
    });
}

miopenStatus_t miopenGetSolverIdByName(const char* solverName, uint64_t* solverId) {
    return guard(__func__, [&] {
        const Solver* solver = find_solver(not_null(solverName, "solverName"));
        result(solverId, "solverId") = solver != nullptr ? solver->id : 0;
    });
}

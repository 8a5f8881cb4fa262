// The names of solvers, and which of them a handle considers.
#include <miopen/solver.h>
#include <tandem/solvers.h>

#include "core/api/handle.hpp"
#include "core/ops/registry.hpp"
#include "core/solver/tuning/timing.hpp"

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

miopenStatus_t tandemGetConsideredSolver(miopenHandle_t handle, size_t index, uint64_t* solverId,
                                         const char** need) {
    return guard(__func__, [&] {
        const Shortlist* list = handle_of(handle).selector().latest_shortlist();
        require(list != nullptr, "the handle has not been given a problem");
        uint64_t& id = result(solverId, "solverId");
        result(need, "need") = nullptr;
        id = 0;
        if (index < list->candidates.size()) {
            id = list->candidates[index].solver->id;
        } else if (index - list->candidates.size() < list->refused.size()) {
            const Refused& refused = list->refused[index - list->candidates.size()];
            thread_local std::string reason;
            reason = refused.reason;
            id = refused.solver->id;
            *need = reason.c_str();
        }
    });
}

miopenStatus_t tandemGetLastChoice(miopenHandle_t handle, tandemChoice_t* choice) {
    return guard(__func__, [&] {
        const Selector& selector = handle_of(handle).selector();
        const Shortlist* list = selector.latest_shortlist();
        require(list != nullptr, "the handle has not been given a problem");
        const auto ran =
            std::ranges::find(list->candidates, selector.latest_solver(), &Candidate::solver);
        require(ran != list->candidates.end(), "the handle has not run its latest problem");
        const tandemChoice_t untuned = list->is_tunable() ? tandemChoiceGuessed : tandemChoiceFixed;
        result(choice, "choice") = ran->is_tuned ? tandemChoiceTuned : untuned;
    });
}

miopenStatus_t tandemSetOnlySolver(miopenHandle_t handle, uint64_t solverId) {
    return guard(__func__, [&] {
        require(find_solver(solverId) != nullptr, "{} is not the id of a solver", solverId);
        require(handle_of(handle).selector().latest_shortlist() == nullptr,
                "the handle has already chosen solvers");
        handle_of(handle).settings().only_solvers = {solverId};
    });
}

miopenStatus_t tandemMeasurePeak(miopenHandle_t handle, double* operationsPerSecond) {
    return guard(__func__, [&] {
        double& peak = *not_null(operationsPerSecond, "operationsPerSecond");
        peak = measure_peak(handle_of(handle).executor());
    });
}

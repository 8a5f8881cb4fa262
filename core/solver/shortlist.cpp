#include "core/solver/shortlist.hpp"

#include <limits>

namespace tandem {

Candidate Candidate::of(const Solver& solver, const Problem& problem, const DeviceFacts& device,
                        int config_index) {
    const std::vector<Config> configs = solver.configs(problem, device);
    const Config& config = configs.at(config_index);
    return {.solver = &solver,
            .config = config,
            .config_count = static_cast<int>(configs.size()),
            .plan = solver.plan(problem, device, config),
            .is_general = &solver == problem.solvers().back()};
}

Shortlist Shortlist::guess(const Problem& problem, const DeviceFacts& device) {
    Shortlist shortlist;
    for (const Solver* solver : problem.solvers()) {
        if (const Refusal reason = solver->refusal(problem, device); reason.empty()) {
            shortlist.candidates.push_back(Candidate::of(*solver, problem, device));
        } else {
            shortlist.refused.push_back({solver, reason});
        }
    }
    if (shortlist.candidates.empty()) {
        fail(miopenStatusNotImplemented, "this call needs {}", shortlist.refused.back().reason);
    }
    std::ranges::stable_partition(shortlist.candidates, [&](const Candidate& candidate) {
        return !candidate.is_general && candidate.solver->suits(problem, device);
    });
    return shortlist;
}

Candidate& Shortlist::candidate(SolverId id) {
    for (Candidate& candidate : candidates) {
        if (candidate.solver->id == id) return candidate;
    }
    for (const auto& [solver, reason] : refused) {
        require(solver->id != id, "the solver {} does not apply: it needs {}", solver->name,
                reason);
    }
    fail(miopenStatusBadParm, "{} is not the id of a solver for this operation", id);
}

std::size_t Shortlist::workspace_bytes() const {
    std::size_t most = 0;
    for (const Candidate& candidate : candidates) {
        most = std::max(most, candidate.plan.workspace_bytes());
    }
    return most;
}

void Shortlist::rank_by_time() {
    std::ranges::stable_sort(candidates, {}, [](const Candidate& candidate) {
        return candidate.milliseconds.value_or(std::numeric_limits<float>::infinity());
    });
}

}  // namespace tandem

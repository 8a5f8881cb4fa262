// What a handle knows of one problem: the solvers that apply, best first, and why the rest do not.
#pragma once

#include <optional>
#include <vector>

#include "core/runtime/executor.hpp"
#include "core/solver/solver.hpp"

namespace tandem {

struct Candidate {
    const Solver* solver;
    Config config;
    int config_count = 1;  ///< How many the solver offers for this problem.
    Plan plan;
    std::optional<Executable> executable;  ///< Made when it is first needed.
    std::optional<float> milliseconds;     ///< If it was timed.
    bool is_general = false;
    bool failed_to_build = false;

    /// The solver in the configuration at `config_index` of its list.
    static Candidate of(const Solver& solver, const Problem& problem, const DeviceFacts& device,
                        int config_index = 0);
};

struct Refused {
    const Solver* solver;
    Refusal reason;
};

struct Shortlist {
    std::vector<Candidate> candidates;
    std::vector<Refused> refused;

    /// Every solver that applies, in its best guess of a configuration. Nothing is built or run.
    static Shortlist guess(const Problem& problem, const DeviceFacts& device);

    /// Fails, giving the solver's reason, if it is not among the candidates.
    [[nodiscard]] Candidate& candidate(SolverId id);

    /// Enough for any candidate.
    [[nodiscard]] std::size_t workspace_bytes() const;

    /// Puts the timed candidates first, fastest first.
    void rank_by_time();
};

}  // namespace tandem

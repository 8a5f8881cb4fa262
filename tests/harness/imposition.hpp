// Makes a handle's calls run one solver in one configuration, and fails the test if they did not.
#pragma once

#include "core/solver/selector.hpp"
#include "tests/harness/support.hpp"

namespace tandem::test {

struct SolverChoice {
    SolverId solver;
    int config_index = 0;
};

/// The one excuse for not running is a pointer that the test has misaligned on purpose. The
/// library's own choice then runs, and the solver is not counted as reached.
class Imposition {
public:
    Imposition(const support::Handle& handle, SolverChoice choice);
    Imposition(const Imposition&) = delete;
    Imposition& operator=(const Imposition&) = delete;
    ~Imposition();

private:
    std::optional<Candidate> candidate_for(const Problem& problem, const Call& call);

    const support::Handle& handle_;
    Selector& selector_;
    SolverChoice choice_;
    int calls_ = 0;
};

}  // namespace tandem::test

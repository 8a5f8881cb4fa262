#include "tests/harness/imposition.hpp"

#include "core/api/handle.hpp"
#include "tests/harness/coverage.hpp"

namespace tandem::test {

Imposition::Imposition(const support::Handle& handle, SolverChoice choice)
    : handle_(handle), selector_(api::handle_of(handle).selector()), choice_(choice) {
    selector_.set_override(std::bind_front(&Imposition::candidate_for, this));
}

Imposition::~Imposition() {
    selector_.set_override(nullptr);
    EXPECT_GT(calls_, 0) << "no call reached the imposed solver";
}

std::optional<Candidate> Imposition::candidate_for(const Problem& problem, const Call& call) {
    ++calls_;
    api::Handle& handle = api::handle_of(handle_);
    const Solver& solver = *selector_.shortlist(problem).candidate(choice_.solver).solver;
    Candidate candidate =
        Candidate::of(solver, problem, handle.queue().device(), choice_.config_index);
    if (!handle.executor().is_aligned(candidate.plan, call)) return std::nullopt;
    require(candidate.can_take(handle.executor(), call),
            "the imposed solver {} needs a workspace of {} bytes", solver.name,
            candidate.plan.workspace_bytes());
    record_run(handle_.device().name, solver);
    return candidate;
}

}  // namespace tandem::test

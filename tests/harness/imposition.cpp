#include "tests/harness/imposition.hpp"

#include "core/api/handle.hpp"
#include "core/solver/self_check.hpp"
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
    if (!LocatedCall(handle.queue(), call).is_aligned(candidate.alignments)) return std::nullopt;
    require(candidate.can_take(handle.executor(), call),
            "the imposed solver {} needs a workspace of {} bytes", solver.name,
            candidate.plan.workspace_bytes());
    // A right kernel that the self-check rejected would go unnoticed, since the call falls back.
    const std::string_view suite = testing::UnitTest::GetInstance()->current_test_suite()->name();
    if (suite.starts_with("Full") && !candidate.is_general) {
        EXPECT_TRUE(SelfCheck(handle.queue(), problem, candidate).passes());
    }
    record_run(handle_.device().name, solver);
    return candidate;
}

}  // namespace tandem::test

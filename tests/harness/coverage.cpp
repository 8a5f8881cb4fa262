#include "tests/harness/coverage.hpp"

#include <set>

#include "core/ops/registry.hpp"

namespace tandem::test {
namespace {

std::set<std::pair<std::string, SolverId>>& accounted_for() {
    static std::set<std::pair<std::string, SolverId>> solvers;
    return solvers;
}

}  // namespace

void record_coverage(const Device& device, const Shortlist& shortlist) {
    for (const Candidate& candidate : shortlist.candidates) {
        EXPECT_FALSE(candidate.failed_to_build) << candidate.solver->name;
        accounted_for().emplace(device.name, candidate.solver->id);
    }
    for (const auto& [solver, reason] : shortlist.refused) {
        if (reason.starts_with("a device")) accounted_for().emplace(device.name, solver->id);
    }
}

void expect_every_solver_reached() {
    for (const Device& device : devices()) {
        for (const Solver* solver : all_solvers()) {
            EXPECT_TRUE(accounted_for().contains({device.name, solver->id}))
                << "no case reached " << solver->name << " on " << device.name;
        }
    }
}

}  // namespace tandem::test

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

void record_run(const std::string& device, const Solver& solver) {
    accounted_for().emplace(device, solver.id);
}

void record_refusals(const std::string& device, const Shortlist& shortlist) {
    for (const Candidate& candidate : shortlist.candidates) {
        EXPECT_FALSE(candidate.has_failed) << candidate.solver->name;
    }
    for (const auto& [solver, reason] : shortlist.refused) {
        if (reason.starts_with("a device")) accounted_for().emplace(device, solver->id);
    }
}

void expect_solvers_reached(std::string_view part) {
    for (const Device& device : devices()) {
        for (const Solver* solver : all_solvers()) {
            if (solver->name.find(part) == std::string_view::npos) continue;
            EXPECT_TRUE(accounted_for().contains({device.name, solver->id}))
                << "no case ran " << solver->name << " on " << device.name;
        }
    }
}

}  // namespace tandem::test

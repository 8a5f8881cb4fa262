#include "core/solver/long_plans.hpp"

namespace tandem {

void drop_long_plans(Shortlist& shortlist) {
    constexpr std::size_t most_kept_bytes = std::size_t{128} << 10U;
    for (Candidate& candidate : shortlist.candidates) {
        if (candidate.footprint.plan_bytes <= most_kept_bytes) continue;
        candidate.plan.launches = std::vector<Launch>();
        candidate.footprint.plan_bytes = 0;
    }
}

void restore_plan(Candidate& candidate, const Problem& problem, const DeviceFacts& device) {
    if (!candidate.plan.launches.empty()) return;
    candidate.plan = candidate.solver->plan(problem, device, candidate.config);
    candidate.footprint = candidate.plan.footprint();
}

}  // namespace tandem

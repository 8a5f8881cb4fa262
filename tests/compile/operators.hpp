// Problems that between them reach every solver of every operator, in each type, both layouts, and
// sizes that get the general programs, the tuned ones and 64-bit indices. None is ever run.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "core/solver/solver.hpp"

namespace tandem::test {

using Problems = std::vector<std::shared_ptr<const Problem>>;

Problems problems_of_every_operator();

struct Offer {
    const Solver& solver;
    const Problem& problem;
    Plan plan;
    bool is_best_guess;  ///< Among the solver's configurations.
};

/// Visits each configuration of each solver that applies.
void for_each_offer(const Problems& problems, const DeviceFacts& device,
                    const std::function<void(const Offer&)>& visit);

}  // namespace tandem::test

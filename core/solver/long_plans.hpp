// A recurrent network's plan has thousands of launches, which take several times the memory of the
// kernel objects made from them. A warm call needs only those objects, and a solver is a pure
// function, so a shortlist that is put aside drops such launches and plans them again if it must.
#pragma once

#include "core/solver/shortlist.hpp"

namespace tandem {

void drop_long_plans(Shortlist& shortlist);

/// Precedes building or timing a candidate whose launches may have been dropped.
void restore_plan(Candidate& candidate, const Problem& problem, const DeviceFacts& device);

}  // namespace tandem

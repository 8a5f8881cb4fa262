// Guards against a solver that no case reaches, whose tests would pass by running nothing.
#pragma once

#include "core/solver/shortlist.hpp"
#include "tests/harness/on_device.hpp"

namespace tandem::test {

/// Notes the solvers that are about to be checked on a device, and those that it can never run.
void record_coverage(const Device& device, const Shortlist& shortlist);

/// Fails for each solver that was neither.
void expect_every_solver_reached();

}  // namespace tandem::test

// Guards against a solver that no case reaches, whose tests would pass by running nothing.
#pragma once

#include "core/solver/shortlist.hpp"
#include "tests/harness/on_device.hpp"

namespace tandem::test {

/// Notes that a solver has run on a device, in a test that checks its results.
void record_run(const std::string& device, const Solver& solver);

/// Notes the solvers that a device can never run, and fails if a candidate did not build.
void record_refusals(const std::string& device, const Shortlist& shortlist);

/// Fails for each solver that was noted in neither way, among those whose name contains `part`.
void expect_solvers_reached(std::string_view part);

}  // namespace tandem::test

// A sample is a small problem that a solver runs with the same kernels as a caller's large one. It
// is found by shortening one of the problem's sizes after another, while the kernels stay the same.
#pragma once

#include <memory>

#include "core/solver/solver.hpp"

namespace tandem {

struct Sample {
    /// The plan is the solver's for that problem and configuration. Where only a huge problem has
    /// its kernels, the sample has those that the solver uses for a small one.
    static Sample of(const Problem& problem, const Solver& solver, const Config& config,
                     const Plan& plan, const DeviceFacts& device);

    std::unique_ptr<Problem> problem;
    Plan plan;
};

}  // namespace tandem

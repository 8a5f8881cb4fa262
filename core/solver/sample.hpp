// A sample is a small problem that a solver runs with the same kernels as a caller's large one. It
// is found by shortening one of the problem's sizes after another, while the kernels stay the same.
#pragma once

#include <map>
#include <memory>
#include "core/runtime/executor.hpp"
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

/// The values on which a sample runs. The host makes and compares them, so that the verdict on a
/// kernel depends on no other kernel but the general solver's.
class SampleData {
public:
    /// The contents of each operand, gaps included, after a run. Those of inputs are empty.
    using Results = std::vector<std::vector<std::byte>>;

    /// Inputs are multiples of a sixteenth of their magnitude, which every type holds exactly.
    SampleData(const Problem& problem, unsigned seed);

    /// Runs a plan for the problem on buffers of its own, and waits for it.
    [[nodiscard]] Results run(Executor& executor, const Plan& plan) const;

    /// Describes the first element that differs by more than rounding can explain.
    [[nodiscard]] std::optional<std::string> difference(const Results& found,
                                                        const Results& expected) const;

private:
    const Problem& problem_;
    std::vector<Operand> operands_;
    std::map<Slot, std::vector<std::byte>> initial_;
};

}  // namespace tandem

// The values on which a sample runs. The host makes and compares them, so that the verdict on a
// kernel depends on no other kernel but the general solver's.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/runtime/executor.hpp"
#include "core/solver/problem.hpp"

namespace tandem {

class SampleData {
public:
    /// The contents of each operand, gaps included, after a run. Those of inputs are
    /// empty.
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

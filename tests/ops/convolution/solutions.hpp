// Owners of Find 2.0's objects, and a trial written as one of its problems.
#pragma once

#include <memory>

#include "tests/ops/convolution/trial.hpp"

namespace tandem::test {

using FindProblem = support::Owned<miopenProblem, miopenDestroyProblem>;

class SearchOptions : public support::Owned<miopenFindOptions, miopenDestroyFindOptions> {
public:
    SearchOptions() : Owned(miopenCreateFindOptions) {}
};

using TensorArguments = std::vector<miopenTensorArgument_t>;

class Solution {
public:
    explicit Solution(miopenSolution_t owned) : solution_(owned, miopenDestroySolution) {}
    static Solution load(std::string_view bytes);

    operator miopenSolution_t() const { return solution_.get(); }

    [[nodiscard]] std::uint64_t solver() const;
    [[nodiscard]] float time() const;
    [[nodiscard]] std::size_t workspace_bytes() const;
    [[nodiscard]] std::string saved() const;

    /// With a guarded workspace of exactly the size that it asks for.
    miopenStatus_t run(const support::Handle& handle, const TensorArguments& arguments) const;

private:
    std::shared_ptr<miopenSolution> solution_;
};

std::vector<Solution> find_solutions(miopenHandle_t handle, miopenProblem_t problem,
                                     miopenFindOptions_t options = nullptr, std::size_t most = 16);

/// The trial's convolution and its fusion, on x and y. Only the descriptors that cannot be
/// inherited are set.
FindProblem problem_of(const Trial& trial, const TestTensor& x, const TestTensor& y);
TensorArguments arguments_of(const Trial& trial, const TestTensor& x, const TestTensor& y);

inline FindProblem problem_of(const Trial& trial) {
    return problem_of(trial, trial[Trial::x], trial[Trial::y]);
}

inline TensorArguments arguments_of(const Trial& trial) {
    return arguments_of(trial, trial[Trial::x], trial[Trial::y]);
}

}  // namespace tandem::test

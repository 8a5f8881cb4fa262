// No library can be tested on every driver, so this one tests its tuned kernels where they run.
// Before a plan's kernels are first relied on, they are compared with the general solver on a
// sample (sample.hpp), and the verdict is kept beside the compiled kernels.
//
// The sample runs on a queue of its own, because the caller's may be waiting for the caller, or be
// under capture.
#pragma once

#include "core/solver/shortlist.hpp"

namespace tandem {

class SelfCheck {
public:
    SelfCheck(Queue& queue, const Problem& problem, const Candidate& candidate);

    /// Whether the candidate's kernels build, launch and are right. If not, the process is warned
    /// once. Fails for lack of memory, or for a malformed variable.
    [[nodiscard]] bool passes();

    /// Passes over these kernels for the rest of the process, with the same one warning.
    void reject(std::string_view cause);

private:
    /// What is wrong with the results, or nothing.
    [[nodiscard]] std::string find_fault() const;

    Queue& queue_;
    const Problem& problem_;
    const Candidate& candidate_;
    std::uint64_t key_;
};

}  // namespace tandem

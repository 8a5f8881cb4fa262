// The problems that training and running a network pose, from the lines of a workload.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/solver/problem.hpp"

namespace tandem::test {

struct Pass {
    std::shared_ptr<const Problem> problem;
    std::string use;  ///< Such as "fp16 inference, channels last".
    /// A GPU with matrix instructions must use them for it.
    bool wants_matrix_unit = false;
    int occurrences = 0;  ///< Of its layer in the network, but 0 for a stem on an image's channels.
    int line = 0;         ///< Of the workload.
};

std::vector<Pass> passes_of_workload(const std::string& path, int batch_factor = 1);

}  // namespace tandem::test

// What the caller and the environment say about choosing and tuning.
#pragma once

#include <chrono>

#include <miopen/convolution_descriptor.h>

#include "core/solver/shortlist.hpp"

namespace tandem {

/// The policy in force, given the handle's. MIOPEN_FIND_ENFORCE is read each time.
miopenTuningPolicy_t effective_policy(miopenTuningPolicy_t of_handle);

miopenConvolutionFindMode_t default_find_mode();
miopenConvolutionFindMode_t fusion_find_mode();

struct SearchLimits {
    int64_t configs_a_solver;
    std::chrono::duration<double, std::milli> time;

    static SearchLimits from_environment();
};

/// Refuses the solvers that the debugging variables leave out.
void apply_debug_filters(Shortlist& shortlist, const Problem& problem,
                         std::span<const SolverId> only_solvers);

}  // namespace tandem

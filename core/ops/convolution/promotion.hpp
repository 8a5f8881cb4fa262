// The host's side of two-level accumulation (kernels_cl/common/promotion.cl).
#pragma once

#include "core/runtime/plan.hpp"
#include "kernels_cl/common/promotion.h"

namespace tandem::convolution {

/// For a kernel that adds to one accumulator at most so many times.
inline ProgramSpec::Definition promotion_for(int64_t additions) {
    return {"PROMOTES", additions > MAX_CHAIN};
}

}  // namespace tandem::convolution

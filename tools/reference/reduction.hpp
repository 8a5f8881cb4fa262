/** @file
 * Reductions along the axes on which the result has the length 1. */
#pragma once

#include <miopen/reduction.h>

#include "reference/expected.hpp"

namespace tandem::reference {

struct Reduced {
    Expected values;
    /** Of the first of each extreme, in row-major order of the reduced axes. */
    Expected indices;
};

Reduced reduce(miopenReduceTensorOp_t operation, const HostTensor& input, const Description& result,
               miopenNanPropagation_t nan = MIOPEN_NOT_PROPAGATE_NAN);

}  // namespace tandem::reference

// A kernel can overwrite an input only if each thread writes the very elements that it has read.
// Operators that read an element's neighbours refuse more, at their own doors.
#pragma once

#include "core/solver/problem.hpp"

namespace tandem::api {

/// Fails if an output has the buffer of an input whose elements lie elsewhere in it. A call whose
/// buffers all differ costs only the comparison of its pointers.
void require_alike_if_in_place(const Problem& problem, const Call& call);

}  // namespace tandem::api

// A convolution as a step of another problem's plan.
#pragma once

#include "core/ops/convolution/problem.hpp"
#include "core/runtime/plan.hpp"

namespace tandem::convolution {

/// Appends the launches of a problem that has no epilogue, with its tensors in these slots of the
/// enclosing plan. Its temporary memory is the start of that plan's.
void append_nested(Plan& plan, const Problem& problem, Plan part, const ForwardNames<Slot>& slots);

}  // namespace tandem::convolution

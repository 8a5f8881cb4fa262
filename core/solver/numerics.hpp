// MIOPEN_CHECK_NUMERICS: looks for NaN and infinity in what a call reads and writes.
#pragma once

#include "core/runtime/executor.hpp"
#include "core/solver/problem.hpp"

namespace tandem {

bool checks_numerics();

/// Checks the operands that are read (before a run) or written (after it), and waits to do so.
void check_numerics(Executor& executor, const Problem& problem, const Call& call, Access access);

}  // namespace tandem

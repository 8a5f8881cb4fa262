// Runs statements of inline PTX. It knows the instructions that Tandem's kernels use, in the forms
// that they use; any other is a fault.
#pragma once

#include "tests/emulator/hip/kernel/machine.h"

namespace stand_in::ptx {

/// The result lasts as long as the process.
const void* parse(const char* text);

void execute(const void* statement, const Variable* variables);

}  // namespace stand_in::ptx

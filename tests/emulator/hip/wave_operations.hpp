// The instructions that a whole wave issues together. A kernel's thread calls these.
#pragma once

#include "tests/emulator/hip/kernel/machine.h"

namespace stand_in {

unsigned long shuffle(unsigned long value, unsigned source_lane);

void multiply(MatrixOperands operands);

}  // namespace stand_in

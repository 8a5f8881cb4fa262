// Where AMD's matrix instructions keep their matrices. In all of them lane L holds parts of row
// L % 16 of A, and of column L % 16 of B and of the sums; L / 16, its section, says which parts.
//
// An emulation is only as right as these, so they were compared, for every lane and register, with
// the tables of AMD's Matrix Instruction Calculator (docs/emulation.md has the commands).
#pragma once

#include "tests/emulator/hip/kernel/machine.h"

namespace stand_in {

/// The k of one of a lane's `count` operands, in A and B alike.
constexpr int k_of(MatrixUnit unit, int element_bytes, int count, int section, int operand) {
    if (unit == MatrixUnit::wmma_rdna3) return operand;
    if (unit == MatrixUnit::wmma_rdna4 && element_bytes == 2)
        return operand / 4 * 8 + section * 4 + operand % 4;
    return section * count + operand;
}

/// The row of one of a lane's sums.
constexpr int row_of(MatrixUnit unit, int section, int sum) {
    if (unit == MatrixUnit::wmma_rdna3) return sum * 2 + section;
    return section * (unit == MatrixUnit::mfma ? 4 : 8) + sum;
}

}  // namespace stand_in

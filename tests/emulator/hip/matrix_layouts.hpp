// Where AMD's matrix instructions keep their matrices. In all of them lane L holds parts of row
// L % 16 of A, and of column L % 16 of B and of the sums; L / 16, its section, says which parts.
//
// An emulation is only as right as these, so each was compared, for every lane and register, with
// the tables of AMD's Matrix Instruction Calculator (docs/emulation.md has the commands).
#pragma once

#include "tests/emulator/hip/kernel/machine.h"

namespace stand_in {

struct MatrixLayout {
    int lanes;
    int operands_per_lane;
    /// The place along the summed axis of a lane's operand, in A and B alike.
    int (*depth_of)(int section, int operand);
    /// The row of one of a lane's sums.
    int (*row_of)(int section, int sum);

    [[nodiscard]] constexpr int sums_per_lane() const { return 16 * 16 / lanes; }
};

constexpr MatrixLayout layout_of(Instruction instruction) {
    constexpr auto runs_of_1 = [](int section, int /*index*/) { return section; };
    constexpr auto runs_of_2 = [](int section, int index) { return section * 2 + index; };
    constexpr auto runs_of_4 = [](int section, int index) { return section * 4 + index; };
    constexpr auto runs_of_8 = [](int section, int index) { return section * 8 + index; };
    constexpr auto repeated = [](int /*section*/, int index) { return index; };
    constexpr auto alternating = [](int section, int index) { return index * 2 + section; };
    constexpr auto alternating_runs_of_4 = [](int section, int index) {
        return index / 4 * 8 + section * 4 + index % 4;
    };
    switch (instruction) {
        case Instruction::mfma_depth_4: return {64, 1, runs_of_1, runs_of_4};
        case Instruction::mfma_depth_8: return {64, 2, runs_of_2, runs_of_4};
        case Instruction::mfma_depth_16: return {64, 4, runs_of_4, runs_of_4};
        case Instruction::wmma_rdna3: return {32, 16, repeated, alternating};
        case Instruction::wmma_rdna4: break;
    }
    return {32, 8, alternating_runs_of_4, runs_of_8};
}

}  // namespace stand_in

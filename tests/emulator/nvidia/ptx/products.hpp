// What `mma` and `wgmma` share: a wave multiplies 16 rows by some columns, each 32 bytes deep.
//
// Lanes come in eight quads. A quad has one row or column in every eight, and its lanes have
// neighbouring words of the depth, or neighbouring pairs of the sums' columns.
#pragma once

#include <vector>

#include "tests/emulator/hip/numbers.hpp"
#include "tests/emulator/nvidia/ptx/instruction.hpp"

namespace stand_in::ptx {

inline constexpr int wave_rows = 16;
inline constexpr int most_columns = 256;

/// A row of the first operand, or a column of the second.
using Strand = std::array<std::uint32_t, 8>;

/// Of an operand that has `count` strands, in the registers from `first` on.
std::vector<Strand> strands_in_registers(const Lanes& lanes, int first, int count);

/// Each lane's sums, which are an array.
using LaneSums = std::array<float*, wave_width>;

/// In the first registers.
LaneSums sums_of(const Lanes& lanes, int columns);

void add_product(const LaneSums& sums, Format format, std::span<const Strand> rows,
                 std::span<const Strand> columns);

}  // namespace stand_in::ptx

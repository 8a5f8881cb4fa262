// The host's side of the structs that it shares with kernels. Such a struct is declared once, in a
// header under kernels_cl, which the host includes inside this namespace.
//
// None has padding at its end, which rusticl 22.3 leaves out of a size: a field `unused` fills it.
#pragma once

#include <bit>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace tandem::kernel {

static_assert(std::is_same_v<long, std::int64_t>, "shared structs use long for 64 bits");

/// Scalars are doubles on the host, and are narrowed at launch for kernels that compute in float.
using real = double;

#include "kernels_cl/common/fast_divmod.h"

/// The largest offset or count that a program without WIDE_INDEX can hold.
inline constexpr std::int64_t max_narrow_index = std::numeric_limits<std::int32_t>::max();

/// The multiplier is 2^(32 + shift) / value rounded up, without its leading bit.
constexpr FastDivmod fast_divmod(std::int64_t value) {
    const auto divisor = static_cast<std::uint64_t>(value);
    const auto shift = static_cast<unsigned>(std::bit_width(divisor - 1));
    const std::uint64_t multiplier = (((std::uint64_t{1} << shift) - divisor) << 32U) / divisor + 1;
    return {static_cast<unsigned>(divisor), static_cast<unsigned>(multiplier), shift};
}

}  // namespace tandem::kernel

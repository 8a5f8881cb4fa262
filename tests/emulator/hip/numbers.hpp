// The formats of matrix instructions, as bits.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

namespace stand_in {

enum class Format { f16, bf16, tf32 };

/// The bits of a float's fraction that TF32 lacks.
inline constexpr unsigned beyond_tf32 = 13;

/// To the nearest, or the even of two. A NaN stays one.
inline std::uint32_t round_off(std::uint32_t bits, unsigned dropped) {
    const std::uint32_t unit = 1U << dropped;
    if (std::isnan(std::bit_cast<float>(bits))) return 0x7fff'ffffU & -unit;
    return (bits + unit / 2 - 1 + (bits >> dropped & 1U)) & -unit;
}

inline std::uint16_t narrow(Format format, float value) {
    return format == Format::f16 ? std::bit_cast<std::uint16_t>(static_cast<_Float16>(value))
                                 : round_off(std::bit_cast<std::uint32_t>(value), 16) >> 16U;
}

inline float widen(Format format, std::uint16_t bits) {
    return format == Format::f16 ? static_cast<float>(std::bit_cast<_Float16>(bits))
                                 : std::bit_cast<float>(std::uint32_t{bits} << 16U);
}

}  // namespace stand_in

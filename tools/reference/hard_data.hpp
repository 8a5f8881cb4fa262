/** @file
 * Values that real work meets and uniform noise does not, and on which a kernel that is right on
 * noise can still be wrong. */
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "reference/host_tensor.hpp"

namespace tandem::reference {

enum class Hardship : std::uint8_t {
    constant,      /**< 0.1 throughout, so that a sum's rounding errors do not cancel. */
    outlier,       /**< Zeros or faint noise, and one 1.1. Seeds put it first, last or anywhere. */
    far_mean,      /**< Noise about a mean that takes up half of the type's digits. */
    subnormal,     /**< Noise below the type's smallest normal value. */
    near_overflow, /**< Noise, and up to three values of a quarter of the type's largest. */
    non_finite,    /**< Noise, and up to three NaNs and infinities. */
};

inline constexpr std::array all_hardships{Hardship::constant,      Hardship::outlier,
                                          Hardship::far_mean,      Hardship::subnormal,
                                          Hardship::near_overflow, Hardship::non_finite};

std::string_view name_of(Hardship hardship);

/** For a floating-point type. A seed gives the same values on every machine and in every layout. */
HostTensor hard_values(const Description& description, Hardship hardship, std::uint64_t seed);

}  // namespace tandem::reference

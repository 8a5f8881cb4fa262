/** @file
 * The check of a kernel's output. It looks at every element alone, since an average hides one
 * wrong edge. An element must be NaN or infinite exactly where the reference is, except that either
 * side of the type's largest value will do for a result within its bound of that. */
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "reference/expected.hpp"

namespace tandem::reference {

enum class Match : std::uint8_t {
    exact,   /**< Equal to the reference rounded to the type, for inputs of small integers. */
    bounded, /**< Within the reference's error bound, and one rounding to the type. */
};

struct Comparison {
    std::size_t mismatches = 0;
    double worst = 0;    /**< The largest error, as a fraction of its element's bound. */
    std::string message; /**< Counts the mismatches, and describes the first. */

    bool passed() const { return mismatches == 0; }
};

Comparison compare(const HostTensor& actual, const Expected& expected,
                   Match match = Match::bounded);

}  // namespace tandem::reference

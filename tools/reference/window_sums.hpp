/** @file
 * The accuracy that a sum over a sliding window must have. */
#pragma once

#include <algorithm>

namespace tandem::reference {

/** The roundoffs of its terms' magnitudes that a sum may lose: those of a plain sum while that is
 * short, and never more than make 6e-6 in fp32. */
inline double window_roundoffs(double terms) {
    return std::min(terms, 96.0);
}

}  // namespace tandem::reference

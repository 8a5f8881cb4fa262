/** @file
 * A tensor seen as rows, for the operations that sum along some of its axes. */
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <vector>

#include "reference/description.hpp"

namespace tandem::reference {

/** An element's row-major index in the tensor is its row's start plus its place. Both lists are in
 * row-major order of their own axes. */
struct Rows {
    /** A row runs along the axes on which `result` has the length 1. */
    Rows(const Lengths& lengths, const Lengths& result) {
        std::size_t stride = product(lengths);
        for (std::size_t axis = 0; axis < lengths.size(); ++axis) {
            stride /= lengths[axis];
            std::vector<std::size_t>& list = result[axis] == 1 ? places : starts;
            std::vector<std::size_t> longer;
            for (const std::size_t outer : list) {
                for (std::int64_t step = 0; step < lengths[axis]; ++step) {
                    longer.push_back(outer + step * stride);
                }
            }
            list = longer;
        }
    }

    std::vector<std::size_t> starts{0};
    std::vector<std::size_t> places{0};
};

/** The roundoffs of the terms' magnitudes that a sum in any order may lose. Roundings have no
 * common sign, so they grow as the root of their number, and six times that is never reached. */
inline double summing_roundoffs(std::size_t terms) {
    const auto count = static_cast<double>(terms);
    return std::min(count, 6 * std::sqrt(count));
}

/** The same for a kernel that adds short blocks, and compensates or cascades the sum of those. It
 * stops growing at 4e-6 in fp32. */
inline double long_sum_roundoffs(std::size_t terms) {
    return std::min(summing_roundoffs(terms), 64.0);
}

}  // namespace tandem::reference

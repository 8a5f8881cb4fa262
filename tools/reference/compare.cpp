#include "reference/compare.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <mutex>
#include <sstream>
#include <stdexcept>

#include "reference/number_format.hpp"
#include "reference/traversal.hpp"

namespace tandem::reference {
namespace {

/** The bound of the element at `index`, once it is stored. */
double stored_bound(const Expected& expected, std::size_t index) {
    const miopenDataType_t type = expected.tensor.description.type;
    const double error = expected.error[index];
    const double rounding = unit_roundoff(type) * (std::abs(expected.tensor.values[index]) + error);
    // Devices may flush subnormal floats to zero.
    const double underflow =
        type == miopenDouble ? smallest_step(type) : std::max(smallest_step(type) / 2, 0x1p-126);
    return error + std::max(rounding, underflow);
}

/** The error of an element as a fraction of its bound, so that more than 1 fails. */
double excess(double actual, const Expected& expected, std::size_t index, Match match) {
    const miopenDataType_t type = expected.tensor.description.type;
    const double wanted = expected.tensor.values[index];
    if (std::isnan(wanted)) return std::isnan(actual) ? 0 : HUGE_VAL;

    const double bound = stored_bound(expected, index);
    const double fraction = std::abs(actual - wanted) / bound;
    // A bound that is not finite would pass anything, so it passes nothing.
    if (match == Match::bounded && std::isfinite(bound)) {
        if (fraction <= 1) return fraction;
        const double farthest = wanted + std::copysign(expected.error[index], actual);
        if (std::isinf(actual) && actual == round_to(type, farthest)) return 0;
    }
    if (actual == round_to(type, wanted)) return 0;
    return fraction > 1 ? fraction : HUGE_VAL;
}

std::string describe(const HostTensor& actual, const Expected& expected, std::size_t index,
                     Match match) {
    Lengths position = actual.lengths();
    auto rest = static_cast<std::int64_t>(index);
    for (std::size_t axis = position.size(); axis-- > 0; rest /= actual.lengths()[axis]) {
        position[axis] = rest % actual.lengths()[axis];
    }
    std::ostringstream text;
    text.precision(std::numeric_limits<float>::max_digits10);
    text << "[" << join(position, ", ") << "] is " << actual.values[index] << " and should be "
         << expected.tensor.values[index];
    if (match == Match::bounded) text << " within " << stored_bound(expected, index);
    return text.str();
}

}  // namespace

Comparison compare(const HostTensor& actual, const Expected& expected, Match match) {
    if (actual.lengths() != expected.tensor.lengths()) {
        throw std::invalid_argument("cannot compare " + join(actual.lengths()) + " with " +
                                    join(expected.tensor.lengths()));
    }
    const std::size_t count = actual.values.size();
    Comparison all;
    std::size_t first = count;
    std::mutex merging;
    for_each_range(count, [&](std::size_t begin, std::size_t end) {
        Comparison part;
        std::size_t first_in_part = count;
        for (std::size_t index = begin; index < end; ++index) {
            const double fraction = excess(actual.values[index], expected, index, match);
            part.worst = std::max(part.worst, fraction);
            if (fraction > 1 && part.mismatches++ == 0) first_in_part = index;
        }
        const std::scoped_lock lock(merging);
        all.mismatches += part.mismatches;
        all.worst = std::max(all.worst, part.worst);
        first = std::min(first, first_in_part);
    });
    if (!all.passed()) {
        all.message = std::to_string(all.mismatches) + " of " + std::to_string(count) +
                      " elements are wrong: " + describe(actual, expected, first, match);
    }
    return all;
}

}  // namespace tandem::reference

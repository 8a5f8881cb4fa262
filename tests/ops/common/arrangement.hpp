// The ways in which the operators' tests lay out a tensor of any rank.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>

#include "reference/traversal.hpp"
#include "tests/harness/on_device.hpp"
#include "tests/harness/test_tensor.hpp"

namespace tandem::test {

enum class Arrangement { channels_first, channels_last, gapped };

inline reference::Description arranged(miopenDataType_t type, const reference::Lengths& lengths,
                                       Arrangement arrangement) {
    std::vector<std::size_t> inner_first(lengths.size());
    std::iota(inner_first.rbegin(), inner_first.rend(), 0);
    if (arrangement == Arrangement::channels_last && lengths.size() > 2) {
        std::rotate(inner_first.begin(), inner_first.end() - 2, inner_first.end() - 1);
    }
    reference::Description description = reference::packed(type, lengths);
    const int gap = arrangement == Arrangement::gapped ? 1 : 0;
    std::int64_t stride = 1 + gap;
    for (const std::size_t axis : inner_first) {
        description.strides[axis] = stride;
        stride = stride * lengths[axis] + gap;
    }
    return description;
}

/// What an output holds before a call that blends into it: NaN, if that must not be read.
inline reference::HostTensor old_output(const reference::Description& description, double beta) {
    return beta != 0 ? reference::random_reals(description, 3)
                     : reference::filled(description, NAN);
}

/// A case prints as its name.
template <class Case>
    requires requires(Case given) { given.name.size(); } && std::is_aggregate_v<Case>
std::ostream& operator<<(std::ostream& stream, const Case& given) {
    return stream << given.name;
}

inline constexpr float one = 1;
inline constexpr float zero = 0;

}  // namespace tandem::test

#include "tests/harness/hard_inputs.hpp"

#include <cmath>

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "reference/hard_data.hpp"
#include "reference/number_format.hpp"

namespace tandem::test {

void for_each_hard_input(const reference::Description& description, Role role,
                         const std::function<void(const reference::HostTensor&)>& check) {
    using enum reference::Hardship;
    constexpr std::array<std::pair<reference::Hardship, int>, 10> seeded{{{constant, 0},
                                                                          {outlier, 0},
                                                                          {outlier, 1},
                                                                          {far_mean, 0},
                                                                          {subnormal, 0},
                                                                          {near_overflow, 5},
                                                                          {non_finite, 0},
                                                                          {non_finite, 15},
                                                                          {non_finite, 30},
                                                                          {non_finite, 2}}};
    for (const auto& [hardship, seed] : seeded) {
        if (hardship == near_overflow && role == Role::gradient) continue;
        SCOPED_TRACE(fmt::format("{} data of the seed {}", name_of(hardship), seed));
        check(hard_values(description, hardship, seed));
    }

    SCOPED_TRACE("an outlier on a far mean");
    reference::HostTensor shifted = hard_values(description, outlier, 0);
    const double mean = 1 / std::sqrt(reference::unit_roundoff(description.type));
    for (double& value : shifted.values)
        value = reference::round_to(description.type, value + mean);
    check(shifted);
}

}  // namespace tandem::test

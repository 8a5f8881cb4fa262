// Repeats a check on each kind of hard data.
#pragma once

#include <functional>

#include <gtest/gtest.h>

#include "reference/hard_data.hpp"

namespace tandem::test {

/// Fills a tensor with the kind of data that is being tried.
using HardValues = std::function<reference::HostTensor(const reference::Description&)>;

inline void for_each_hardship(const std::function<void(const HardValues&)>& check) {
    using enum reference::Hardship;
    for (const reference::Hardship hardship : reference::all_hardships) {
        // These put an odd value first or last, and any others at random.
        for (const std::uint64_t seed : {5, 26}) {
            SCOPED_TRACE(std::string(name_of(hardship)) + " data, seed " + std::to_string(seed));
            check([&](const reference::Description& description) {
                return hard_values(description, hardship, seed);
            });
            if (hardship == constant || hardship == far_mean || hardship == subnormal) break;
        }
    }
}

}  // namespace tandem::test

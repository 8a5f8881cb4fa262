// What follows from the name of an AMD architecture, which the runtime offers no query for.
#pragma once

#include <compare>
#include <string_view>

#include "core/runtime/device_facts.hpp"

namespace tandem::hip {

struct Release {
    int major;
    int minor;

    auto operator<=>(const Release&) const = default;
};

MatrixUnit matrix_unit_of(std::string_view architecture);

/// Why this release's hipRTC cannot build for the architecture; empty if it can.
std::string compiler_obstacle(std::string_view architecture, Release installed);

}  // namespace tandem::hip

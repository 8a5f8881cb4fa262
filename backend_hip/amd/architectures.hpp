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

/// hipRTC kills the process when given an architecture that it does not know, so fail before that.
void require_compiler_support(std::string_view architecture, Release installed);

}  // namespace tandem::hip

// What follows from the name of an AMD architecture, which neither backend can query.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "core/runtime/device_facts.hpp"

namespace tandem {

/// Sets the matrix unit and the dies, from the architecture and the compute units.
inline void add_amd_facts(DeviceFacts& facts, std::string_view architecture) {
    struct Family {
        std::string_view prefix;
        MatrixUnit unit;
        int generation;
        int units_of_a_die = 0;  ///< Where a GPU may have several.
    };
    static constexpr auto families = std::to_array<Family>({
        {"gfx908", MatrixUnit::amd_mfma, 1},
        {"gfx90a", MatrixUnit::amd_mfma, 2},
        {"gfx94", MatrixUnit::amd_mfma, 3, 38},
        {"gfx950", MatrixUnit::amd_mfma, 4, 32},
        {"gfx110", MatrixUnit::amd_wmma, 3},
        {"gfx115", MatrixUnit::amd_wmma, 3},
        {"gfx120", MatrixUnit::amd_wmma, 4},
    });
    const auto* family = std::ranges::find_if(
        families, [&](const Family& each) { return architecture.starts_with(each.prefix); });
    if (family == families.end()) return;
    facts.matrix_unit = family->unit;
    facts.matrix_generation = family->generation;
    if (family->units_of_a_die > 0)
        facts.dies = (facts.compute_units + family->units_of_a_die - 1) / family->units_of_a_die;
}

}  // namespace tandem

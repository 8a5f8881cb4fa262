#include "backend_hip/amd/architectures.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>

namespace tandem::hip {
namespace {

struct Family {
    std::string_view prefix;
    Release since;  ///< From this release of ROCm on, hipRTC builds for it.
    MatrixUnit matrix_unit = MatrixUnit::none;
};

/// The first match counts.
constexpr auto families = std::to_array<Family>({
    {"gfx80", {5, 0}},
    {"gfx908", {5, 0}, MatrixUnit::amd_mfma},
    {"gfx90a", {5, 0}, MatrixUnit::amd_mfma},
    {"gfx90", {5, 0}},
    {"gfx94", {6, 0}, MatrixUnit::amd_mfma},
    {"gfx950", {7, 0}, MatrixUnit::amd_mfma},
    {"gfx101", {5, 0}},
    {"gfx1036", {5, 5}},
    {"gfx103", {5, 0}},
    {"gfx110", {5, 5}, MatrixUnit::amd_wmma_rdna3},
    {"gfx1150", {6, 1}, MatrixUnit::amd_wmma_rdna3},
    {"gfx1151", {6, 1}, MatrixUnit::amd_wmma_rdna3},
    {"gfx115", {7, 0}, MatrixUnit::amd_wmma_rdna3},
    {"gfx120", {6, 3}, MatrixUnit::amd_wmma_rdna4},
});

/// A runtime newer than the table is trusted to compile for whatever GPU it drives.
constexpr Family unlisted{"", {7, 1}};

const Family& family_of(std::string_view architecture) {
    const auto* found = std::ranges::find_if(
        families, [&](const Family& family) { return architecture.starts_with(family.prefix); });
    return found != families.end() ? *found : unlisted;
}

}  // namespace

MatrixUnit matrix_unit_of(std::string_view architecture) {
    return family_of(architecture).matrix_unit;
}

std::string compiler_obstacle(std::string_view architecture, Release installed) {
    const Release needed = family_of(architecture).since;
    if (installed >= needed) return {};
    return fmt::format(
        "the hipRTC of ROCm {}.{} cannot compile for {}; install ROCm {}.{} or later",
        installed.major, installed.minor, architecture, needed.major, needed.minor);
}

}  // namespace tandem::hip

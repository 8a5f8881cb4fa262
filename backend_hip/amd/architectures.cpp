#include "backend_hip/amd/architectures.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "backend_hip/amd/libraries.hpp"

namespace tandem::hip {
namespace {

/// The name is "gfx", the major version, and a digit each for the minor version and the stepping.
/// RDNA's steppings, whose major versions have two digits, run the code of stepping 0.
std::string override_advice(std::string_view architecture, std::span<const std::string> known) {
    constexpr std::string_view rdna_example = "gfx1100";
    const std::string first = fmt::format("{}0", architecture.substr(0, rdna_example.size() - 1));
    if (architecture.size() != rdna_example.size() ||
        std::ranges::find(known, first) == known.end()) {
        return "set HSA_OVERRIDE_GFX_VERSION if the GPU can run the code of an earlier one";
    }
    return fmt::format("set HSA_OVERRIDE_GFX_VERSION={}.{}.0 to run it as {}", first.substr(3, 2),
                       first[5], first);
}

}  // namespace

std::vector<std::string> compiler_architectures() {
    const Library* const comgr = comgr_library();
    if (comgr == nullptr) return {};
    const auto get_count =
        reinterpret_cast<int (*)(std::size_t*)>(comgr->require("amd_comgr_get_isa_count"));
    const auto get_name = reinterpret_cast<int (*)(std::size_t, const char**)>(
        comgr->require("amd_comgr_get_isa_name"));

    std::size_t count = 0;
    if (get_count(&count) != 0) return {};
    std::vector<std::string> architectures;
    for (std::size_t index = 0; index < count; ++index) {
        const char* name = nullptr;
        if (get_name(index, &name) != 0) return {};
        // As in "amdgcn-amd-amdhsa--gfx90a".
        const std::string_view target = name;
        architectures.emplace_back(target.substr(target.rfind('-') + 1));
    }
    return architectures;
}

std::string compiler_obstacle(std::string_view architecture, std::span<const std::string> known,
                              Release installed) {
    if (known.empty() || std::ranges::find(known, architecture) != known.end()) return {};
    return fmt::format(
        "the hipRTC of ROCm {}.{} cannot compile for {}; install a later ROCm, or {}",
        installed.major, installed.minor, architecture, override_advice(architecture, known));
}

}  // namespace tandem::hip

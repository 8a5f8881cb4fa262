#include "tests/emulator/hip/release.hpp"

#include <cstdlib>
#include <optional>
#include <sstream>
#include <stdexcept>

namespace stand_in {
namespace {

std::optional<Release> chosen_release() {
    static const std::optional<Release> chosen = []() -> std::optional<Release> {
        const char* text = std::getenv("HIP_STAND_IN_RELEASE");
        if (text == nullptr) return std::nullopt;
        Release named{};
        char point = 0;
        if (!(std::istringstream(text) >> named.major >> point >> named.minor) || point != '.') {
            throw std::invalid_argument("HIP_STAND_IN_RELEASE must be a release such as 6.4");
        }
        return named;
    }();
    return chosen;
}

}  // namespace

Release release() {
    return chosen_release().value_or(Release{6, 3});
}

bool has_trap_of(Release first, Release last) {
    return !chosen_release() || (first <= release() && release() <= last);
}

std::vector<std::string_view> known_architectures() {
    std::vector<std::string_view> known{"gfx803",  "gfx900",  "gfx906",  "gfx908",
                                        "gfx90a",  "gfx90c",  "gfx1010", "gfx1012",
                                        "gfx1030", "gfx1031", "gfx1032", "gfx1036"};
    const auto add = [&](Release since, std::initializer_list<std::string_view> names) {
        if (release() >= since) known.insert(known.end(), names);
    };
    add({5, 5}, {"gfx1100", "gfx1101", "gfx1102", "gfx1103"});
    add({5, 7}, {"gfx940", "gfx941", "gfx942"});
    add({6, 1}, {"gfx1150", "gfx1151"});
    add({6, 3}, {"gfx1152", "gfx1200", "gfx1201"});
    add({6, 4}, {"gfx1153"});
    add({7, 0}, {"gfx950"});
    return known;
}

}  // namespace stand_in

// The calls in which comgr, the compiler under hipRTC, lists its targets. They give 0 for success.

#include <string>

#include "tests/emulator/hip/release.hpp"

namespace {

const std::vector<std::string>& targets() {
    static const auto& names = *[] {
        auto* all = new std::vector<std::string>;
        for (const std::string_view architecture : stand_in::known_architectures()) {
            all->emplace_back("amdgcn-amd-amdhsa--").append(architecture);
        }
        return all;
    }();
    return names;
}

}  // namespace

#pragma GCC visibility push(default)

extern "C" int amd_comgr_get_isa_count(std::size_t* count) {
    *count = targets().size();
    return 0;
}

extern "C" int amd_comgr_get_isa_name(std::size_t index, const char** name) {
    constexpr int invalid_argument = 2;
    if (index >= targets().size()) return invalid_argument;
    *name = targets()[index].c_str();
    return 0;
}

#pragma GCC visibility pop

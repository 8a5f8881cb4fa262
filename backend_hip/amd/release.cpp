#include "backend_hip/amd/release.hpp"

#include <array>

#include "backend_hip/check.hpp"

namespace tandem::hip {

int runtime_version() {
    int version = 0;
    check(hipRuntimeGetVersion(&version), "tell its version");
    return version;
}

Release Release::of_runtime() {
    static const int version = runtime_version();
    return {version / 10'000'000, version / 100'000 % 100};
}

Release miopen_of(Release rocm) {
    struct Bundle {
        Release since;
        Release miopen;
    };
    constexpr auto bundles = std::to_array<Bundle>({
        {{5, 0}, {2, 15}},
        {{5, 1}, {2, 16}},
        {{5, 2}, {2, 17}},
        {{5, 3}, {2, 18}},
        {{5, 4}, {2, 19}},
        {{5, 6}, {2, 20}},
        {{6, 0}, {3, 0}},
        {{6, 1}, {3, 1}},
        {{6, 2}, {3, 2}},
        {{6, 3}, {3, 3}},
        {{6, 4}, {3, 4}},
        {{7, 0}, {3, 5}},
        {{7, 13}, {3, 6}},
    });
    Release miopen = bundles.front().miopen;
    for (const Bundle& bundle : bundles) {
        if (rocm >= bundle.since) miopen = bundle.miopen;
    }
    return miopen;
}

}  // namespace tandem::hip

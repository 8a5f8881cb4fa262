// A release of ROCm, and the MIOpen that came with it.
#pragma once

#include <compare>

namespace tandem::hip {

struct Release {
    int major;
    int minor;

    auto operator<=>(const Release&) const = default;

    static Release of_runtime();
};

/// As major * 10^7 + minor * 10^5 + patch. hiprtcVersion does not follow ROCm's releases.
int runtime_version();

/// The major and minor version of the MIOpen in a release of ROCm.
Release miopen_of(Release rocm);

}  // namespace tandem::hip

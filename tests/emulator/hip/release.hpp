// The release of ROCm that the stand-in poses as, which HIP_STAND_IN_RELEASE names, as in "6.4".
//
// Without that variable it reports 6.3, the first release that knows all of the default devices,
// and has the traps of other releases too.
#pragma once

#include <string_view>
#include <vector>

#include "backend_hip/amd/release.hpp"

namespace stand_in {

using tandem::hip::Release;

Release release();

/// Whether it has a trap that these releases and those between them have.
bool has_trap_of(Release first, Release last);

/// Those that the release's compiler knows.
std::vector<std::string_view> known_architectures();

}  // namespace stand_in

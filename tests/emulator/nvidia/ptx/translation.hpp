// Rewrites the two things in an NVIDIA kernel that no macro can turn into host C++: statements of
// inline PTX, and the local storage whose size comes with the launch. See kernel/inline_ptx.hip.
#pragma once

#include <string>
#include <string_view>

namespace stand_in::ptx {

/// The text must have been preprocessed.
std::string translate(std::string_view text);

}  // namespace stand_in::ptx

// Builds kernel source with the host's C++ compiler.
//
// The stand-in's code object is preprocessed text. That text names its build in a folder that all
// test processes share, and is the same on every device unless the kernel really depends on one.
// The folder is HIP_STAND_IN_CACHE, or else `kernels` beside the library.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace stand_in {

/// Its text is the compiler's log.
struct BuildFailure : std::runtime_error {
    using std::runtime_error::runtime_error;
};

std::string make_code_object(const std::string& source, std::string_view architecture);

/// Gives the path of a code object's shared library, building it if nobody has yet.
std::string build_library(const std::string& code_object);

}  // namespace stand_in

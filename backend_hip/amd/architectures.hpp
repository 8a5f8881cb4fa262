// Which of AMD's architectures the installed compiler can build for.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "backend_hip/amd/release.hpp"

namespace tandem::hip {

/// The architectures that the installed compiler lists as its own; none if it cannot be asked.
std::vector<std::string> compiler_architectures();

/// Why a compiler that lists `known` cannot build for the architecture; empty if it can. One that
/// lists nothing is trusted.
std::string compiler_obstacle(std::string_view architecture, std::span<const std::string> known,
                              Release installed);

}  // namespace tandem::hip

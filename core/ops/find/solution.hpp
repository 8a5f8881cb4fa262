// A solution of Find 2.0, and the bytes that carry it to another process.
#pragma once

#include <string>

#include "core/ops/find/steps.hpp"
#include "core/solver/solver.hpp"

namespace tandem::fusion {

struct Solution {
    Steps steps;
    SolverId solver = 0;
    Config config;
    float milliseconds = 0;
    std::size_t workspace_bytes = 0;
};

std::string save(const Solution& solution);

/// Fails with UnknownError for bytes that are damaged, with InvalidValue for those of something
/// else, and with VersionMismatch for those of another format.
Solution load(std::string_view bytes);

}  // namespace tandem::fusion

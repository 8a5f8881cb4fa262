/** @file
 * The C++ layer as the driver takes it. tandem/tandem.hpp would bring every name into `tandem`,
 * where they clash with the core's in the programs that hold both. */
#pragma once

#include <array>

#include <tandem/norms.hpp>
#include <tandem/operators.hpp>
#include <tandem/sequences.hpp>

namespace tandem::driver {

using client::Buffer;
using client::Handle;
using client::View;

inline std::string solver_name(std::uint64_t id) {
    std::array<char, 256> name{};
    client::check(miopenGetSolverName(id, name.data(), name.size()));
    return name.data();
}

}  // namespace tandem::driver

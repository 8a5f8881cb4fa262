/** @file
 * The problems of `tandem check`. Between them they launch every kernel of every solver, which a
 * test holds. They have several tiles and ragged edges, and share programs where they can. */
#pragma once

#include <string_view>
#include <vector>

#include "driver/command.hpp"

namespace tandem::driver::check {

std::vector<std::string_view> checked_solvers();

/** Commands of one pass each. */
std::vector<Command> cases_of(std::string_view solver);

}  // namespace tandem::driver::check

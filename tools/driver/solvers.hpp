/** @file
 * `tandem solvers COMMAND`: every solver of a command's operator, with its time or with the reason
 * why it does not apply. */
#pragma once

#include <span>
#include <string_view>

namespace tandem::driver {

/** Takes a driver command's name and flags. Says whether every solver that applies was right. */
bool list_solvers(std::span<const std::string_view> words);

}  // namespace tandem::driver

/** @file
 * The program as MIOpenDriver: one command, reported in the lines that its users' scripts read. */
#pragma once

#include <span>
#include <string_view>

namespace tandem::driver {

bool asks_for_help(std::string_view word);

/** Runs a command's name and flags, or lists its flags if asked. Says whether all was right. */
bool run_single_command(std::span<const std::string_view> words);

}  // namespace tandem::driver

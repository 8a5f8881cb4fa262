/** @file
 * Tells a command's name, sound or mistyped, from a program's other output. */
#pragma once

#include <span>
#include <string_view>

namespace tandem::driver {

/** Says whether a word is MIOpenDriver, with any path. */
bool names_the_driver(std::string_view word);

/** Says whether someone meant these words as a command.
 * @param previous the word before them, or nothing at the start of a line. */
bool starts_command(std::string_view previous, std::span<const std::string_view> words);

/** Says whether a name is one of MIOpenDriver's commands that this program does not have. */
bool is_foreign_command(std::string_view name);

}  // namespace tandem::driver

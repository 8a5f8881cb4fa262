/** @file
 * Messages quote what users wrote, which must reach a terminal as text and not as its codes. */
#pragma once

#include <string>
#include <string_view>

namespace tandem::driver {

/** Spells control characters and invalid UTF-8 as escapes such as `\x1b`. Line breaks stay. */
std::string printable(std::string_view text);

}  // namespace tandem::driver

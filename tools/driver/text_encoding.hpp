/** @file
 * Text as editors, terminals and Windows save it, brought to one form. */
#pragma once

#include <string>

namespace tandem::driver {

/** Gives UTF-8 whose lines end in "\n" and whose blanks are spaces, without terminals' colour
 * codes. The bytes are UTF-16 if their byte-order mark says so. */
std::string plain_text(std::string bytes);

}  // namespace tandem::driver

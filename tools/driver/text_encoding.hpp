/** @file
 * Text as editors, terminals and Windows save it, brought to one form. */
#pragma once

#include <string>

namespace tandem::driver {

/** Gives text in which ASCII is itself and lines end in "\n". It decodes UTF-16, and
 * drops byte-order marks and terminals' colour codes. Data that is not text is refused. */
std::string plain_text(std::string bytes);

}  // namespace tandem::driver

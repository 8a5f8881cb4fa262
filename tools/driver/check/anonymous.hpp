/** @file
 * A report is pasted in public, and a driver's messages may name a user's folders. */
#pragma once

#include <string>

namespace tandem::driver::check {

/** Puts "PATH" in place of each absolute path, except those of device files. */
std::string without_paths(std::string text);

}  // namespace tandem::driver::check

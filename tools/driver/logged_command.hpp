/** @file
 * What MIOpen's logger writes does not always mean the same to MIOpenDriver. A workload replays the
 * call that was logged, so those flags are translated here. A form that has only one meaning, such
 * as `reducefp`, is its family's, and works on the command line too. */
#pragma once

#include "driver/command.hpp"
#include "driver/workload_line.hpp"

namespace tandem::driver {

/** Reads the words of a line that names MIOpenDriver. */
Command logged_command(const WrittenCommand& written);

}  // namespace tandem::driver

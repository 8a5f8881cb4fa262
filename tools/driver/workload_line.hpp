/** @file
 * Finds the commands in one line of a workload, among whatever a log or a script put around them.
 */
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace tandem::driver {

struct WrittenCommand {
    std::vector<std::string_view> words; /**< A name and its flags. */
    std::int64_t weight = 1;             /**< The N of a comment `# xN`. */
};

/** A line has several commands if processes that share a log wrote at the same time. */
std::vector<WrittenCommand> commands_in_line(std::string_view line);

/** Says whether a name is one of MIOpenDriver's commands that this program does not have. */
bool is_foreign_command(std::string_view name);

}  // namespace tandem::driver

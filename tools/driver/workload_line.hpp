/** @file
 * Finds the command in one line of a workload, among whatever a log or a script put around it. */
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace tandem::driver {

struct WorkloadLine {
    std::vector<std::string_view> words; /**< A name and its flags, or none. */
    std::int64_t weight = 1;             /**< The N of a comment `# xN`. */
};

WorkloadLine parse_line(std::string_view line);

/** Says whether a name is one of MIOpenDriver's commands that this program does not have. */
bool is_foreign_command(std::string_view name);

}  // namespace tandem::driver

/** @file
 * Finds the commands in one line of a workload, among whatever a log or a script put around them.
 * A word that may be a mistyped name counts as a command, so that parsing it names the mistake. */
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace tandem::driver {

enum class Origin : std::uint8_t {
    hand,          /**< The line does not name MIOpenDriver. */
    log,           /**< The line names it, as scripts and Tandem's logger do. */
    miopen_logger, /**< MIOpen's `Command [FUNCTION]` comes before that name. */
};

struct WrittenCommand {
    std::vector<std::string_view> words; /**< A name and its flags. A log's may have no words. */
    Origin origin = Origin::log;
    std::int64_t weight = 1; /**< The N of a comment `# xN`. */
};

/** A line has several commands if processes that share a log wrote at the same time. */
std::vector<WrittenCommand> commands_in_line(std::string_view line);

}  // namespace tandem::driver

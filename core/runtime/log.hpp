// Lines on stderr. Each is written whole, so that those of several threads do not mix. The
// variables that say what to log are read once.
#pragma once

#include <string_view>

#include <fmt/core.h>

namespace tandem {

/// As MIOPEN_LOG_LEVEL numbers them.
enum class LogLevel {
    error = 3,    ///< The one line that accompanies a failed call.
    warning = 4,  ///< Trouble that the library has worked around.
    info = 5,     ///< What takes time: builds, Finds and searches.
    detail = 6,   ///< Why a solver was chosen.
    trace = 7,    ///< Every run.
};

bool logs(LogLevel level);
bool logs_calls();
bool logs_commands();

/// Writes whatever the variables say; `level` only picks the prefix.
void write_log(LogLevel level, std::string_view message);

template <class... Values>
void log(LogLevel level, fmt::format_string<const Values&...> message, const Values&... values) {
    if (logs(level)) write_log(level, fmt::format(message, values...));
}

/// An entry point, or one of its arguments.
template <class... Values>
void log_call(fmt::format_string<const Values&...> message, const Values&... values) {
    if (logs_calls()) write_log(LogLevel::info, fmt::format(message, values...));
}

}  // namespace tandem

#include "core/runtime/log.hpp"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <string>

#include <miopen/config.h>

#include "core/error.hpp"
#include "core/runtime/environment.hpp"

namespace tandem {
namespace {

struct Settings {
    int level = static_cast<int>(LogLevel::warning);
    bool calls = false;
    bool commands = false;
    bool thread_ids = false;
    bool elapsed_time = false;
};

void write_line(std::string line) {
    std::ranges::replace(line, '\n', ' ');
    line += '\n';
    static_cast<void>(std::fputs(line.c_str(), stderr));
}

/// A mistake here cannot fail the call, which would have to log its failure.
Settings read_settings() {
    Settings settings;
    try {
        const std::int64_t level = environment::integer("MIOPEN_LOG_LEVEL").value_or(0);
        constexpr auto highest = static_cast<std::int64_t>(LogLevel::trace);
        if (level != 0) settings.level = static_cast<int>(std::min(level, highest));
        settings.calls = environment::flag("MIOPEN_ENABLE_LOGGING") == true;
        settings.commands = environment::flag("MIOPEN_ENABLE_LOGGING_CMD") == true;
        settings.thread_ids = environment::flag("MIOPEN_ENABLE_LOGGING_MPMT") == true;
        settings.elapsed_time = environment::flag("MIOPEN_ENABLE_LOGGING_ELAPSED_TIME") == true;
    } catch (const Error& error) {
        write_line(fmt::format("MIOpen Error: {}", error.what()));
    }
    return settings;
}

const Settings& settings() {
    static const Settings read = read_settings();
    return read;
}

bool is_quiet() {
    return environment::debug_flag(miopenDebugLoggingQuiet);
}

double milliseconds_since_last_line() {
    using Clock = std::chrono::steady_clock;
    static std::atomic<Clock::time_point> latest = Clock::now();
    const Clock::time_point now = Clock::now();
    return std::chrono::duration<double, std::milli>(now - latest.exchange(now)).count();
}

std::string_view prefix_of(LogLevel level) {
    if (level == LogLevel::error) return "MIOpen Error";
    if (level == LogLevel::warning) return "MIOpen Warning";
    return MIOPEN_BACKEND_HIP ? "MIOpen(HIP)" : "MIOpen(OpenCL)";
}

}  // namespace

bool logs(LogLevel level) {
    return static_cast<int>(level) <= settings().level && (level == LogLevel::error || !is_quiet());
}

bool logs_calls() {
    return settings().calls && !is_quiet();
}

bool logs_commands() {
    return settings().commands && !is_quiet();
}

void write_log(LogLevel level, std::string_view message) {
    std::string line = fmt::format("{}: ", prefix_of(level));
    if (settings().thread_ids) line += fmt::format("[{}] ", gettid());
    if (settings().elapsed_time)
        line += fmt::format("[{:.3f} ms] ", milliseconds_since_last_line());
    write_line(line.append(message));
}

}  // namespace tandem
